/** The frequencies of rotary position embeddings, under each scaling that config.json can name. */
import { z } from 'zod';
import { either } from '../../support/wording.js';
import { flag, real, whole } from '../spec/fields.js';
import type { Check, Config } from './config.js';

export interface Rope {
  readonly frequencies: readonly number[];
  /** What the scaling multiplies every score by. */
  readonly scoreGain: number;
}

const USUAL_THETA = 10_000;
const positive = real(Number.MIN_VALUE, 1e12);
const length = whole(1, 2 ** 30);

interface Unscaled {
  readonly frequencies: readonly number[];
  readonly theta: number;
  /** How many positions the model was trained on before it was stretched. */
  readonly trained: number;
}

type Scaling = (unscaled: Unscaled, check: Check) => Rope;

const none: Scaling = ({ frequencies }) => ({ frequencies, scoreGain: 1 });

/** `share` of each frequency is slowed by `factor`, and the rest is left. */
const slowed = (frequency: number, factor: number, share: number): number =>
  frequency * (1 - Math.min(1, Math.max(0, share)) * (1 - 1 / factor));

const linear: Scaling = ({ frequencies }, check) => {
  const { factor } = check(z.object({ factor: positive }));
  return { frequencies: frequencies.map((frequency) => frequency / factor), scoreGain: 1 };
};

const llama3: Scaling = ({ frequencies, trained }, check) => {
  const keys = check(
    z.object({
      factor: positive,
      low_freq_factor: positive,
      high_freq_factor: positive,
    }),
  );
  const scaled = frequencies.map((frequency) => {
    const turns = (trained * frequency) / (2 * Math.PI);
    const share = (keys.high_freq_factor - turns) / (keys.high_freq_factor - keys.low_freq_factor);
    return slowed(frequency, keys.factor, share);
  });
  return { frequencies: scaled, scoreGain: 1 };
};

const yarn: Scaling = ({ frequencies, theta, trained }, check) => {
  const keys = check(
    z.object({
      factor: positive,
      attention_factor: positive.nullish(),
      beta_fast: positive.nullish(),
      beta_slow: positive.nullish(),
      mscale: real(0, 1e6).nullish(),
      mscale_all_dim: real(0, 1e6).nullish(),
      truncate: flag.default(true),
    }),
  );
  const pairTurning = (turns: number): number =>
    (frequencies.length * Math.log(trained / (2 * Math.PI * turns))) / Math.log(theta);
  const [fast, slow] = [pairTurning(keys.beta_fast ?? 32), pairTurning(keys.beta_slow ?? 1)];
  const first = Math.max(0, keys.truncate ? Math.floor(fast) : fast);
  const last = Math.min(2 * frequencies.length - 1, keys.truncate ? Math.ceil(slow) : slow);

  const growth = (weight: number): number => 1 + 0.1 * weight * Math.max(0, Math.log(keys.factor));
  const { mscale, mscale_all_dim: overall } = keys;
  const gain =
    keys.attention_factor ?? (mscale && overall ? growth(mscale) / growth(overall) : growth(1));
  return {
    frequencies: frequencies.map((frequency, pair) =>
      slowed(frequency, keys.factor, (pair - first) / (last - first || 0.001)),
    ),
    scoreGain: gain ** 2,
  };
};

/** `dynamic` changes nothing within max_position_embeddings, and model.tokens cannot pass that. */
const SCALINGS: Readonly<Record<string, Scaling>> = {
  default: none,
  dynamic: none,
  linear,
  llama3,
  yarn,
};

const scalingName = z.enum(
  Object.keys(SCALINGS),
  `is not supported; use a checkpoint with ${either(Object.keys(SCALINGS))}`,
);
const wholeHeads = z
  .literal(1, 'is not supported; use a checkpoint that turns whole heads')
  .nullish();

const commonSchema = z.object({
  rope_type: scalingName.optional(),
  type: scalingName.optional(),
  rope_theta: positive.optional(),
  original_max_position_embeddings: length.nullish(),
  partial_rotary_factor: wholeHeads,
});

const topSchema = z.object({
  rope_theta: positive.nullish(),
  original_max_position_embeddings: length.nullish(),
  partial_rotary_factor: wholeHeads,
  rope_scaling: z.looseObject({}).nullish(),
  rope_parameters: z.looseObject({}).nullish(),
});

/** Version 4 of transformers has `rope_theta` and `rope_scaling`; version 5, `rope_parameters`. */
export function readRope({ check }: Config, headDim: number, positions: number): Rope {
  const even = z
    .number()
    .refine((width) => width % 2 === 0, 'is odd, and RoPE turns pairs; correct it');
  check(z.object({ head_dim: z.preprocess(() => headDim, even) }));
  const top = check(topSchema);
  const key = top.rope_scaling ? 'rope_scaling' : 'rope_parameters';
  const checkInner: Check = (schema) => check(z.object({ [key]: schema }))[key];
  const common = top[key] ? checkInner(commonSchema) : {};
  const theta = common.rope_theta ?? top.rope_theta ?? USUAL_THETA;
  const trained =
    top.original_max_position_embeddings ?? common.original_max_position_embeddings ?? positions;
  const frequencies = Array.from(
    { length: headDim / 2 },
    (_, pair) => theta ** ((-2 * pair) / headDim),
  );
  return SCALINGS[common.rope_type ?? common.type ?? 'default'](
    { frequencies, theta, trained },
    checkInner,
  );
}
