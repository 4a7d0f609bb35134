/** Reads config.json. Every key that changes the mathematics is either used or refused. */
import { z } from 'zod';
import type { Activation } from '../../ir/network.js';
import { InputError } from '../../support/errors.js';
import { checkJson, readJson } from '../../support/files/json.js';
import { LIMITS } from '../../support/limits.js';
import { either, show } from '../../support/wording.js';
import { flag, real, whole } from '../spec/fields.js';
import type { ImageGeometry } from '../workload.js';
import { type DecoderConfig, type DecoderParts, readDecoder } from './decoder-config.js';
import { FAMILIES, type Family } from './families.js';

export interface TextConfig {
  readonly kind: 'text';
  readonly vocabulary: number;
  readonly positions: number;
  readonly tokenTypes?: number;
  readonly paddingId?: number;
}

export interface ImageConfig {
  readonly kind: 'image';
  readonly geometry: ImageGeometry;
}

export interface Config {
  readonly family: Family;
  readonly architecture?: string;
  readonly dim: number;
  readonly heads: number;
  readonly kvHeads: number;
  readonly headDim: number;
  readonly layers: number;
  readonly ffn: number;
  readonly activation: Activation;
  readonly normEps: number;
  readonly biased: Readonly<Record<'qkv' | 'output' | 'ffn', boolean>>;
  readonly decoder?: DecoderConfig;
  readonly labels: readonly string[];
  readonly input: TextConfig | ImageConfig;
}

const ACTIVATIONS: Readonly<Record<string, Activation>> = {
  relu: 'relu',
  gelu: 'gelu',
  gelu_python: 'gelu',
  gelu_new: 'gelu-tanh',
  gelu_fast: 'gelu-tanh',
  gelu_accurate: 'gelu-tanh',
  gelu_pytorch_tanh: 'gelu-tanh',
  gelu_python_tanh: 'gelu-tanh',
  silu: 'silu',
  swish: 'silu',
};

const refusedUnless = (allowed: (value: unknown) => boolean, wayOut: string) =>
  z.unknown().refine(allowed, `is not supported; use a checkpoint ${wayOut}`).optional();

const isOff = (value: unknown): boolean => !value;
const isEmpty = (value: unknown): boolean => Object.keys(value ?? {}).length === 0;

// Defaults are those of transformers, which leaves out some keys that hold them.
const commonSchema = z.object({
  architectures: z.array(z.string()).nullish(),
  id2label: z
    .record(z.string(), z.coerce.string())
    .refine(
      (labels) => Object.keys(labels).length <= LIMITS.labels,
      `has too many labels; use a checkpoint with at most ${LIMITS.labels}`,
    )
    .nullish(),
  num_labels: whole(0, LIMITS.labels).default(2),
  qkv_bias: flag.default(true),
  add_cross_attention: refusedUnless(isOff, 'with self-attention only'),
  position_embedding_type: refusedUnless(
    (type) => type === 'absolute' || type === null,
    'with absolute positions',
  ),
  pruned_heads: refusedUnless(isEmpty, 'with all its heads'),
  quantization_config: refusedUnless(isEmpty, 'with floating-point weights'),
  auto_map: refusedUnless(isEmpty, 'that needs no code of its own'),
});

const encoderSchema = z.object({ is_decoder: refusedUnless(isOff, 'that is an encoder') });

const textSchema = z.object({
  vocab_size: whole(1, LIMITS.vocabulary),
  type_vocab_size: whole(1, LIMITS.vocabulary).default(2),
});

const paddingSchema = z.object({ pad_token_id: whole(0, LIMITS.vocabulary).default(1) });

const side = whole(1, LIMITS.imageSide);
const heightAndWidth = z.preprocess(
  (size) => (Array.isArray(size) ? size : [size, size]),
  z.tuple([side, side], 'is not allowed; use one size, or a height and a width'),
);

const imageSchema = z.object({
  image_size: heightAndWidth.default([224, 224]),
  patch_size: heightAndWidth.default([16, 16]),
  num_channels: whole(1, 64).default(3),
});

/** Checks the same file against one more schema. */
export type Check = <Value>(schema: z.ZodType<Value>) => Value;

function textConfig(family: Family, check: Check, positions: number): TextConfig {
  const text = check(textSchema);
  return {
    kind: 'text',
    vocabulary: text.vocab_size,
    positions,
    tokenTypes: family.hasTokenTypes ? text.type_vocab_size : undefined,
    paddingId: family.positionsFollowPadding ? check(paddingSchema).pad_token_id : undefined,
  };
}

function imageConfig(check: Check): ImageConfig {
  const image = check(imageSchema);
  const [height, width] = image.image_size;
  const [patchHeight, patchWidth] = image.patch_size;
  const channels = image.num_channels;
  return { kind: 'image', geometry: { channels, height, width, patchHeight, patchWidth } };
}

function findFamily(type: unknown, subject: string): Family {
  const family = typeof type === 'string' && FAMILIES.get(type);
  if (family) return family;
  const found = type === undefined ? 'is missing' : `${show(type)} is not supported`;
  throw new InputError(
    `${subject}: model_type ${found}; use a checkpoint of type ${either([...FAMILIES.keys()])}`,
  );
}

/** `subject` is what messages call the file. */
export function readConfig(path: string, subject: string): Config {
  const json = readJson(path, z.record(z.string(), z.unknown()), LIMITS.configBytes);
  const family = findFamily(json.model_type, subject);
  const check: Check = (schema) => checkJson(json, schema, subject);
  const common = check(commonSchema);
  const isUsual = (causal: unknown): boolean => (causal ?? !!family.decoder) === !!family.decoder;
  check(z.object({ is_causal: refusedUnless(isUsual, 'whose attention is as its family has it') }));

  const keys = family.configKeys;
  const value = <Value>(key: string, schema: z.ZodType<Value>): Value =>
    check(z.object({ [key]: schema }))[key];
  const dim = value(keys.dim, whole(1, LIMITS.dim));
  const dividesDim = whole(1, LIMITS.dim).refine(
    (heads) => dim % heads === 0 || Boolean(family.rmsNorm && json.head_dim),
    `does not divide ${keys.dim} ${dim}; correct one of them`,
  );
  const heads = value(keys.heads, dividesDim);
  const layers = value(keys.layers, whole(1, LIMITS.layers));
  const { defaults } = family;
  const positions = value(keys.positions, whole(1, LIMITS.vocabulary).default(defaults.positions));
  const names = Object.keys(ACTIVATIONS);
  const activation = z.enum(names, `is not supported; use a checkpoint with ${either(names)}`);
  const ffn = whole(1, LIMITS.ffn);
  const labelCount = common.id2label ? Object.keys(common.id2label).length : common.num_labels;

  function encoderParts(): Omit<DecoderParts, 'decoder'> {
    check(encoderSchema);
    const biased = { qkv: family.input === 'text' || common.qkv_bias, output: true, ffn: true };
    return { kvHeads: heads, headDim: dim / heads, biased };
  }

  return {
    family,
    architecture: common.architectures?.[0],
    dim,
    heads,
    layers,
    ...(family.decoder
      ? readDecoder(family.decoder, check, { dim, heads, layers, positions })
      : encoderParts()),
    ffn:
      family.decoder === 'gpt2'
        ? (value(keys.ffn, ffn.nullish()) ?? 4 * dim)
        : value(keys.ffn, ffn),
    activation: ACTIVATIONS[value(keys.activation, activation.default(defaults.activation))],
    normEps: keys.normEps
      ? value(keys.normEps, real(0, 1).default(defaults.normEps))
      : defaults.normEps,
    labels: Array.from({ length: labelCount }, (_, id) => common.id2label?.[id] ?? `LABEL_${id}`),
    input: family.input === 'text' ? textConfig(family, check, positions) : imageConfig(check),
  };
}
