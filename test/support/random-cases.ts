/** Random cases over every model family, form of attention, and key of `numerics` and `hardware`. */
import fc from 'fast-check';
import type { TextEmbedding } from '../../src/frontend/workload.js';
import type { Problem } from '../../src/runtime/problem.js';
import { embedTokens } from '../../src/runtime/processing/embed.js';
import { tiny } from './checkpoint-runs.js';
import { decoderProblem, greedy, tinyDecoder } from './decoders.js';
import { formProblem, type Mask } from './forms.js';

// A failure shrinks towards the first of each list, and the least of each range.
const from = (min: number, max: number) => fc.noBias(fc.integer({ min, max }));
const pick = <const T extends unknown[]>(...values: T): fc.Arbitrary<T[number]> =>
  from(0, values.length - 1).map((index) => values[index]);
const yes = fc.noBias(fc.boolean());
const sometimes = <T>(value: fc.Arbitrary<T>, oneIn = 3) =>
  fc.oneof(
    { withCrossShrink: true },
    { arbitrary: fc.constant(undefined), weight: oneIn - 1 },
    { arbitrary: value, weight: 1 },
  );

const FAMILIES = [
  ...(['attention', 'core', 'block', 'core', 'block', 'attention', 'core'] as const),
  ...(['bert', 'roberta', 'distilbert', 'vit'] as const),
  ...(['gpt2', 'llama', 'llama-biased', 'mistral', 'qwen2', 'yarn-v5'] as const),
];

/** Not every family reads every gene. */
const genes = fc.record({
  family: pick(...FAMILIES),
  kvHeads: from(1, 3),
  group: from(1, 2),
  headDim: from(1, 24),
  tokens: from(1, 40),
  keys: sometimes(from(1, 50), 2),
  ffn: from(1, 70),
  layers: from(1, 2),
  head: pick('none', 'classify', 'tokens'),
  block: fc.record({
    activation: pick('relu', 'gelu', 'gelu-tanh', 'silu'),
    normFirst: yes,
    finalNorm: yes,
  }),
  form: pick('softmax', 'softmax', 'softmax', 'softmax', 'linear', 'low-rank'),
  rank: from(1, 20),
  causal: sometimes(fc.constant(true)),
  windows: sometimes(fc.array(from(1, 20), { minLength: 1, maxLength: 6 })),
  sparseBlock: sometimes(from(1, 12), 4),
  threePass: sometimes(fc.constant(true), 4),
  backward: yes,
  newTokens: sometimes(from(1, 4), 2),
  logits: pick('all', 'last'),
  fp4: sometimes(fc.constant(true), 5),
  fractionBits: sometimes(from(8, 20), 2),
  /** For each sequence: its share of the longest length, and where it has holes. */
  sequences: fc.array(
    fc.record({ percent: from(1, 150), holes: sometimes(from(1, 2 ** 13 - 1)) }),
    {
      minLength: 1,
      maxLength: 3,
    },
  ),
  hardware: fc.record({
    device: sometimes(pick('u280', 'u50', 'kv260', 'zcu102', 'pynq-z2', 'ecp5-85f')),
    engines: pick(1, 1, 2, 2, 3),
    rows: pick(4, 4, 4, 4, 4, 8, 8, 8, 8, 16, 16, 32),
    cols: pick(4, 4, 4, 8, 8, 16, 32),
    lanes: sometimes(pick(16, 8, 4, 2, 1), 2),
    pack: yes,
    tokenTile: sometimes(from(1, 40), 2),
    busBits: sometimes(pick(64, 128, 256, 512), 2),
    hls: pick('programmable', undefined),
    memory: fc.record({ latency: sometimes(from(1, 200)), bytesPerCycle: sometimes(from(1, 40)) }),
  }),
  bench: fc.record({ stall: from(0, 70), seed: from(1, 9999) }),
  /** How far into the run the reset comes. */
  resetPercent: from(0, 99),
});

export const randomCases = fc.noBias(genes);
export type Case = typeof genes extends fc.Arbitrary<infer Genes> ? Genes : never;

const isModule = ({ family }: Case) => ['attention', 'block', 'core'].includes(family);
const isEncoder = ({ family }: Case) => ['bert', 'roberta', 'distilbert', 'vit'].includes(family);
const headsOf = ({ kvHeads, group }: Case) => kvHeads * group;
const isSoftmax = (one: Case) => !isModule(one) || one.form === 'softmax';

const newTokensOf = (one: Case) =>
  isModule(one) || isEncoder(one) || one.sparseBlock || one.threePass ? 0 : (one.newTokens ?? 0);

function variantOf(one: Case): object {
  const { form, rank, causal, windows, sparseBlock } = one;
  if (!isSoftmax(one)) return { attention: form, rank: form === 'low-rank' ? rank : undefined };
  const window =
    windows && Array.from({ length: headsOf(one) }, (_, head) => windows[head % windows.length]);
  return { causal, window, sparse: sparseBlock && { block: sparseBlock } };
}

function modelOf(one: Case): object {
  const { family, kvHeads, headDim, tokens, keys, ffn, layers, head } = one;
  const heads = headsOf(one);
  const dim = heads * headDim;
  switch (family) {
    case 'attention':
      return { kind: family, heads, dim, tokens };
    case 'block':
      return { kind: family, heads, dim, tokens, ffn, layers, ...one.block };
    case 'core': {
      const backward = one.backward && isSoftmax(one);
      return { kind: family, heads, kvHeads, headDim, tokens, keys, backward };
    }
    case 'vit': {
      const patches = [1 + (tokens % 3), Math.ceil(tokens / 4)];
      const task = head === 'none' ? head : 'classify';
      return { checkpoint: tiny(family, { dim, heads, ffn, layers, patches, head: task }) };
    }
    case 'bert':
    case 'roberta':
    case 'distilbert':
      return { checkpoint: tiny(family, { dim, heads, ffn, layers, tokens, head }), tokens };
    default: {
      const sizes =
        family === 'gpt2'
          ? { n_embd: dim, n_head: heads, n_inner: ffn, n_layer: layers }
          : {
              hidden_size: dim + heads * (ffn % 3),
              head_dim: headDim + (headDim % 2),
              num_attention_heads: heads,
              num_key_value_heads: kvHeads,
              intermediate_size: ffn,
              num_hidden_layers: layers,
            };
      return { checkpoint: tinyDecoder(family, sizes), tokens: tokens + newTokensOf(one) };
    }
  }
}

export function specOf(one: Case): object {
  const { hardware, fractionBits } = one;
  const { rows, lanes, tokenTile } = hardware;
  const leastTile = one.family === 'block' && isSoftmax(one) ? Math.min(rows, one.tokens) : rows;
  const canPack = !['pynq-z2', 'ecp5-85f'].includes(hardware.device ?? '');
  const spec = {
    model: { ...modelOf(one), ...variantOf(one) },
    numerics: {
      fractionBits,
      softmax: one.threePass && isSoftmax(one) ? 'three-pass' : 'online',
      weights: one.fp4 && one.family !== 'core' ? 'fp4' : 'int8',
    },
    hardware: {
      ...hardware,
      lanes: lanes && Math.min(lanes, rows),
      pack: hardware.pack && canPack,
      tokenTile: tokenTile && Math.max(tokenTile, leastTile),
    },
  };
  return JSON.parse(JSON.stringify(spec));
}

function maskOf(most: number, { percent, holes = 0 }: Case['sequences'][number]): string {
  const length = Math.min(most, Math.ceil((most * percent) / 100));
  return Array.from({ length }, (_, at) => 1 - ((holes >> (at % 13)) & 1)).join('');
}

export async function problemOfCase(one: Case): Promise<Problem> {
  const { tokens, keys, sequences, logits } = one;
  const spec = specOf(one);
  if (isModule(one)) {
    const masks = sequences.map((sequence): Mask => {
      const queries = maskOf(tokens, sequence);
      if (one.family !== 'core' || keys === undefined) return queries;
      return ['1'.repeat(queries.length), maskOf(keys, sequence)];
    });
    return formProblem(spec, masks);
  }
  const newTokens = newTokensOf(one);
  const wishes = isEncoder(one) ? {} : { logits, ...(newTokens > 0 && greedy(newTokens)) };
  const input = { kind: 'seed', seed: one.bench.seed, batch: sequences.length } as const;
  const problem = await decoderProblem(spec, input, wishes);
  const { batch, workload, design } = problem;
  if (one.family === 'vit') return problem;
  const prompts = (batch.prompts ?? []).map(({ ids }, index) => {
    // The first token is what a classifier reads, and what a prompt needs at least.
    const keep = Uint8Array.from(maskOf(tokens, sequences[index]), Number).fill(1, 0, 1);
    return { ids: Array.from(ids).slice(0, keep.length), keep };
  });
  const embedded = prompts.map((prompt, index) => ({
    ...embedTokens(workload.embedding as TextEmbedding, design.shape, prompt),
    layout: batch.sequences[index].layout,
  }));
  return { ...problem, batch: { ...batch, prompts, sequences: embedded } };
}
