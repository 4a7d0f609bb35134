/** Each form of attention on the bit-accurate model, against the float reference. */

import { modelMachine } from '../src/analysis/sim/golden.js';
import { openDesign } from '../src/api/open-design.js';
import { randomSequence } from '../src/frontend/random.js';
import { parseSpec } from '../src/frontend/spec/spec.js';
import { runReference } from '../src/ir/reference/reference.js';
import { allKept, type Sequence, type SequenceResult } from '../src/ir/sequence.js';
import type { Row, Section } from './table.js';

const HEAD_DIM = 64;
const LENGTHS = [128, 1024, 8192];
const GOALS = { output: 0.025, mean: 0.015, attentions: 0.015, summarised: 0.03, gradient: 0.04 };

export function gaussian(name: string, count: number): Float32Array {
  const random = randomSequence(1, name);
  return new Float32Array(count).map(
    (_, at) =>
      Math.sqrt(-2 * Math.log(1 - random(2 * at))) * Math.cos(2 * Math.PI * random(2 * at + 1)),
  );
}

/** ||got - want|| / ||want||. */
export function relativeError(got: Float32Array, want: Float32Array): number {
  const squaredError = want.reduce((sum, x, at) => sum + (got[at] - x) ** 2, 0);
  return Math.sqrt(squaredError / want.reduce((sum, x) => sum + x * x, 0));
}

/** Makes one value of a tensor from a Gaussian one. */
type Change = (value: number, row: number) => number;

interface Case {
  readonly tokens: number;
  readonly keys?: number;
  readonly model?: object;
  readonly numerics?: object;
  readonly q?: Change;
  readonly k?: Change;
  readonly v?: Change;
  /** With this, there is a backward pass. */
  readonly gradient?: Change;
}

function sequenceOf({ tokens, keys = tokens, q, k, v, gradient }: Case): Sequence {
  const draw = (name: string, rows: number, change: Change = (value) => value): Float32Array =>
    gaussian(name, rows * HEAD_DIM).map((value, at) => change(value, Math.floor(at / HEAD_DIM)));
  return {
    keep: allKept(tokens),
    keyKeep: allKept(keys),
    hidden: draw('q', tokens, q),
    keys: draw('k', keys, k),
    values: draw('v', keys, v),
    outputGradient: gradient && draw('gradient', tokens, gradient),
  };
}

type Judge = (name: string, tensor: keyof SequenceResult, goal: number) => Row;

async function run(given: Case): Promise<Judge> {
  const { tokens, keys = tokens, numerics, gradient } = given;
  const shape = { kind: 'core', heads: 1, headDim: HEAD_DIM, tokens, keys };
  const spec = {
    model: { ...shape, backward: gradient !== undefined, ...given.model },
    hardware: { engines: 1, rows: 32, cols: 32 },
    numerics,
  };
  const { design, model } = await openDesign(parseSpec(spec, '.'), () => {});
  const workload = await model.load();
  const batch = [sequenceOf(given)];
  const { machine, accelerator } = modelMachine({ design, workload });
  const [[fixed], [float]] = [machine(batch, 'all'), runReference(workload.network, batch)];
  const { saturated } = accelerator;
  return (name, tensor, goal) => {
    const error = relativeError(fixed[tensor] as Float32Array, float[tensor] as Float32Array);
    const result = `${(100 * error).toFixed(2)}%${saturated ? ', saturated' : ''}`;
    return { cells: [name, keys, result, `${100 * goal}%`], met: error <= goal && !saturated };
  };
}

const VALUES: Readonly<Record<string, Change>> = {
  Output: (value) => value,
  'Output, V near 0.001': (value) => value / 1000,
  'Output, V rows 1,000 times apart': (value, row) => (row % 2 ? value : 1000 * value),
  "Output, half of V's rows zero": (value, row) => (row % 2 ? value : 0),
};

/** Q and K with this in every place give a score of 300. */
const LOUD = Math.sqrt(300 / Math.sqrt(HEAD_DIM));

async function* softmaxRows(): AsyncIterable<Row> {
  for (const [name, v] of Object.entries(VALUES)) {
    for (const tokens of LENGTHS) yield (await run({ tokens, v }))(name, 'hidden', GOALS.output);
  }
  const long = { tokens: 32, keys: 8192 };
  const zeroScores = await run({ ...long, q: () => 0 });
  yield zeroScores('Mean of V, scores of zero', 'hidden', GOALS.mean);
  const equalScores = await run({ ...long, k: () => 1 });
  yield equalScores('Mean of V, equal keys', 'hidden', GOALS.mean);
  const signed: Change = (_, row) => (row % 3 ? LOUD : -LOUD);
  const loud = await run({ tokens: 128, q: signed, k: signed });
  yield loud('Output, scores of +-300', 'hidden', GOALS.output);
  for (const tokens of [128, 1024]) {
    const judge = await run({ tokens, numerics: { softmax: 'three-pass' } });
    yield judge('Three-pass output', 'hidden', GOALS.output);
    yield judge('Three-pass attentions', 'attentions', GOALS.attentions);
  }
}

async function* summarisedRows(): AsyncIterable<Row> {
  const forms = {
    Linear: { attention: 'linear' },
    'Low-rank, rank 64': { attention: 'low-rank', rank: 64 },
    'Low-rank, rank 256': { attention: 'low-rank', rank: 256 },
  };
  for (const [name, model] of Object.entries(forms)) {
    for (const tokens of LENGTHS) {
      yield (await run({ tokens, model }))(name, 'hidden', GOALS.summarised);
    }
  }
}

async function* gradientRows(): AsyncIterable<Row> {
  const tensors = [
    ['dQ', 'queryGradient'],
    ['dK', 'keyGradient'],
    ['dV', 'valueGradient'],
  ] as const;
  for (const causal of [false, true]) {
    for (const size of [1, 1e-6]) {
      for (const tokens of [128, 1024]) {
        const judge = await run({ tokens, model: { causal }, gradient: (value) => size * value });
        const detail = `${causal ? 'causal, ' : ''}G near ${size < 1 ? size.toExponential() : size}`;
        for (const [name, tensor] of tensors) {
          yield judge(`${name}, ${detail}`, tensor, GOALS.gradient);
        }
      }
    }
  }
}

export const attentionAccuracy: Section = {
  title: 'Attention accuracy (bit-accurate model, Gaussian inputs, one head of 64, 32x32)',
  header: ['Case', 'Keys', 'Relative error', 'Goal'],
  async *rows(): AsyncIterable<Row> {
    yield* summarisedRows();
    yield* gradientRows();
    yield* softmaxRows();
  },
};
