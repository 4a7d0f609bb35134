/** The keys of config.json that only decoders have. Defaults are those of transformers. */
import { z } from 'zod';
import { LIMITS } from '../../support/limits.js';
import { flag, whole } from '../spec/fields.js';
import type { Check, Config } from './config.js';
import type { DecoderKind } from './families.js';
import { readRope } from './rope.js';

export interface DecoderConfig {
  /** The output head is the table of word embeddings. */
  readonly tied: boolean;
  readonly window?: number;
  readonly frequencies?: readonly number[];
  /** What a layer's scores are multiplied by, besides 1 / sqrt(headDim). */
  scoreGain(layer: number): number;
}

type Sizes = Pick<Config, 'dim' | 'heads' | 'layers'> & { readonly positions: number };
export type DecoderParts = Pick<Config, 'kvHeads' | 'headDim' | 'biased'> & {
  readonly decoder: DecoderConfig;
};

const gpt2Schema = z.object({
  tie_word_embeddings: flag.default(true),
  scale_attn_weights: flag.default(true),
  scale_attn_by_inverse_layer_idx: flag.default(false),
});

function gpt2(check: Check, { dim, heads }: Sizes): DecoderParts {
  const keys = check(gpt2Schema);
  const headDim = dim / heads;
  const scoreGain = (layer: number): number =>
    (keys.scale_attn_weights ? 1 : Math.sqrt(headDim)) /
    (keys.scale_attn_by_inverse_layer_idx ? layer + 1 : 1);
  return {
    kvHeads: heads,
    headDim,
    biased: { qkv: true, output: true, ffn: true },
    decoder: { tied: keys.tie_word_embeddings, scoreGain },
  };
}

const USUAL_WINDOW = 4096;
const window = whole(1, 2 ** 30)
  .nullable()
  .default(USUAL_WINDOW);

const windowSchema = z.object({
  sliding_window: window,
  layer_types: z
    .array(
      z.enum(
        ['full_attention', 'sliding_attention'],
        'is not supported; use a checkpoint with full or sliding attention',
      ),
    )
    .nullish(),
});

/** One schedule serves all layers, so they must all have the same window. */
function sharedWindow(check: Check, { layers }: Sizes, firstSliding = 0): number | undefined {
  const keys = check(windowSchema);
  if (keys.sliding_window === null) return undefined;
  const slides =
    keys.layer_types?.map((type) => type === 'sliding_attention') ??
    Array.from({ length: layers }, (_, layer) => layer >= firstSliding);
  if (new Set(slides).size > 1) {
    const mixed = z.never(
      'gives only some layers a sliding window, which is not supported; use a checkpoint where all or none have it',
    );
    check(z.object({ [keys.layer_types ? 'layer_types' : 'max_window_layers']: mixed }));
  }
  return slides[0] ? keys.sliding_window : undefined;
}

function qwen2Window(check: Check, sizes: Sizes): number | undefined {
  const keys = check(
    z.object({
      use_sliding_window: flag.default(false),
      max_window_layers: whole(0, 2 ** 30).default(28),
    }),
  );
  return keys.use_sliding_window ? sharedWindow(check, sizes, keys.max_window_layers) : undefined;
}

const LLAMA_KINDS = {
  llama: (check: Check) => {
    const keys = check(
      z.object({ attention_bias: flag.default(false), mlp_bias: flag.default(false) }),
    );
    const biased = { qkv: keys.attention_bias, output: keys.attention_bias, ffn: keys.mlp_bias };
    return { biased, window: undefined, usualKvHeads: undefined };
  },
  mistral: (check: Check, sizes: Sizes) => ({
    biased: { qkv: false, output: false, ffn: false },
    window: sharedWindow(check, sizes),
    usualKvHeads: 8,
  }),
  qwen2: (check: Check, sizes: Sizes) => ({
    biased: { qkv: true, output: false, ffn: false },
    window: qwen2Window(check, sizes),
    usualKvHeads: 32,
  }),
};

export function readDecoder(kind: DecoderKind, check: Check, sizes: Sizes): DecoderParts {
  if (kind === 'gpt2') return gpt2(check, sizes);
  const { dim, heads, positions } = sizes;
  const { biased, window, usualKvHeads = heads } = LLAMA_KINDS[kind](check, sizes);
  const keys = check(
    z.object({
      num_key_value_heads: z.preprocess(
        (given) => (given === undefined ? usualKvHeads : (given ?? heads)),
        whole(1, LIMITS.dim).refine(
          (count) => heads % count === 0,
          `does not divide num_attention_heads ${heads}; correct one of them`,
        ),
      ),
      head_dim: z.preprocess(
        (given) => given ?? Math.floor(dim / heads),
        whole(2, LIMITS.dim)
          .refine((width) => width % 2 === 0, 'is odd, and RoPE turns pairs; correct it')
          .refine(
            (width) => width * heads <= LIMITS.dim,
            `in ${heads} heads is wider than ${LIMITS.dim}; use a narrower checkpoint`,
          ),
      ),
      tie_word_embeddings: flag.default(false),
    }),
  );
  const { frequencies, scoreGain } = readRope(check, keys.head_dim, positions);
  return {
    kvHeads: keys.num_key_value_heads,
    headDim: keys.head_dim,
    biased,
    decoder: { tied: keys.tie_word_embeddings, window, frequencies, scoreGain: () => scoreGain },
  };
}
