import { describe, expect, it } from 'vitest';
import { relativeError } from '../../bench/attention-accuracy.js';
import { modelMachine } from '../../src/analysis/sim/golden.js';
import { runReference } from '../../src/ir/reference/reference.js';
import type { Sequence } from '../../src/ir/sequence.js';
import { changed, expectNearReference, formProblem, THREE_PASS } from '../support/forms.js';
import { floatsOnModel, ones } from '../support/problems.js';

const HEAD_DIM = 64;
type Change = (value: number, row: number, column: number) => number;
type Changes = Partial<Record<'hidden' | 'keys' | 'values' | 'outputGradient', Change>>;

async function core(tokens: number, keys: number, changes: Changes, model = {}, numerics = {}) {
  const spec = {
    model: { kind: 'core', heads: 1, headDim: HEAD_DIM, tokens, keys, ...model },
    hardware: { rows: 32, cols: 32 },
    numerics,
  };
  return changed(await formProblem(spec, [[ones(tokens), ones(keys)]]), (sequence) =>
    Object.fromEntries(
      Object.entries(changes).map(([name, change]) => [
        name,
        sequence[name as keyof Changes]?.map((value, at) =>
          change(value, Math.floor(at / HEAD_DIM), at % HEAD_DIM),
        ),
      ]),
    ),
  );
}

const loud: Change = (_, row) => (row % 3 ? 1 : -1) * Math.sqrt(300 / 8);

describe.each([{}, THREE_PASS])('softmax with %j', (numerics) => {
  it.each<[string, Changes]>([
    ['V near 0.001', { values: (value) => value / 1000 }],
    ['V near 1e-30', { values: (value) => value * 1e-30 }],
    ['V near 1e30', { values: (value) => value * 1e30 }],
    ['V rows 1,000 times apart', { values: (value, row) => (row % 2 ? value : 1000 * value) }],
    ["half of V's rows zero", { values: (value, row) => (row % 2 ? value : 0) }],
    ['V all zero', { values: () => 0 }],
    ['tiny Q and huge K', { hidden: (value) => value * 1e-12, keys: (value) => value * 1e12 }],
    ['zero Q and huge K', { hidden: () => 0, keys: (value) => value * 1e12 }],
    ['scores of +-300', { hidden: loud, keys: loud }],
    ['all scores -300', { hidden: () => loud(0, 0, 0), keys: () => loud(0, 1, 0) }],
  ])('is near the reference with %s', async (_, changes) => {
    expectNearReference(await core(24, 130, changes, {}, numerics), 0.025);
  });

  it('gives the mean of V for a uniform row of 8,192 keys', async () => {
    expectNearReference(await core(1, 8192, { hidden: () => 0 }, {}, numerics), 0.015);
  });

  it('gives zeros for a row with no visible key', async () => {
    const problem = await core(8, 8, {}, { sparse: { block: 4 }, backward: true }, numerics);
    const layout: Sequence['layout'] = {
      queryBlocks: 2,
      keyBlocks: 2,
      grids: [Uint8Array.of(0, 0, 1, 0)],
    };
    const [result] = expectNearReference(
      changed(problem, () => ({ layout })),
      0.04,
    );
    const half = 4 * HEAD_DIM;
    for (const rows of [result.hidden, result.queryGradient]) {
      expect(rows?.subarray(0, half)).toEqual(new Float32Array(half));
    }
    for (const rows of [result.keyGradient, result.valueGradient]) {
      expect(rows?.subarray(half)).toEqual(new Float32Array(half));
    }
  });
});

describe('attentions', () => {
  it.each([1e-3, 0.1, 1, 30])(
    'never fall as the score rises, with queries near %d',
    async (size) => {
      const changes: Changes = {
        hidden: (value, _, column) => (column ? 0 : size * Math.abs(value)),
        keys: (_, row, column) => (column ? 0 : (row - 127) / 4),
      };
      const [{ attentions }] = floatsOnModel(await core(16, 255, changes, {}, THREE_PASS));
      for (let query = 0; query < 16; query++) {
        const row = (attentions as Float32Array).subarray(query * 255, (query + 1) * 255);
        expect(row).toEqual(row.toSorted());
        expect(row.reduce((sum, share) => sum + share)).toBeCloseTo(1, 3);
      }
    },
  );
});

describe.each([false, true])('gradients with causal: %s', (causal) => {
  it.each([1, 1e-6, 1e6])('are near the reference for a gradient near %d', async (size) => {
    const changes: Changes = { outputGradient: (value) => value * size };
    expectNearReference(await core(70, 70, changes, { backward: true, causal }), 0.04);
  });
});

it('has room for the gradients of a key that thousands of queries see', async () => {
  const changes: Changes = { outputGradient: () => 1, hidden: (value) => 2 + value / 4 };
  const problem = await core(5000, 2, changes, { backward: true });
  const { machine, accelerator } = modelMachine(problem);
  const [got] = machine(problem.batch.sequences, 'all');
  const [want] = runReference(problem.workload.network, problem.batch.sequences);
  expect(accelerator.saturated).toBe(false);
  expect(
    relativeError(got.valueGradient as Float32Array, want.valueGradient as Float32Array),
  ).toBeLessThan(0.04);
});

it.each([{ attention: 'linear' }, { attention: 'low-rank', rank: 32 }])(
  '%j is near the reference over 2,048 keys',
  async (model) => {
    expectNearReference(await core(16, 2048, {}, model), 0.03);
  },
);
