/** A core's keys, and its values in a backward pass, with a large part in common. */
import { describe, expect, test } from 'vitest';
import { gaussian } from '../../bench/attention-accuracy.js';
import { changed, expectNearReference, formProblem, holes } from '../support/forms.js';
import { floatsOnModel, ones } from '../support/problems.js';

const [TOKENS, WIDTH] = [48, 128];

const coreOf = (keys: object, mask = ones(TOKENS)) =>
  formProblem(
    {
      model: { kind: 'core', heads: 4, kvHeads: 2, headDim: 64, tokens: TOKENS, ...keys },
      hardware: { rows: 32, cols: 32 },
    },
    [mask],
  );

/** Adds the same vector to every row. */
function offset(rows: Float32Array, size: number, name = 'offset'): Float32Array {
  const common = gaussian(name, WIDTH);
  return rows.map((value, at) => value + size * common[at % WIDTH]);
}

describe.each([false, true])('causal: %s', (causal) => {
  test('an offset of 30 in the keys costs little', async () => {
    const problem = await coreOf({ causal }, holes(TOKENS));
    expectNearReference(
      changed(problem, ({ keys }) => ({ keys: offset(keys, 30) })),
      0.025,
    );
  });

  test('one huge key does not coarsen the rest', async () => {
    const sink = (keys: Float32Array) =>
      keys.map((value, at) => (at < WIDTH ? 300 * value : value));
    const problem = changed(await coreOf({ causal }), ({ keys }) => ({ keys: sink(keys) }));
    expectNearReference(problem, 0.03);
  });

  test('gradients hold with offsets of three times the spread in K and V', async () => {
    const problem = changed(await coreOf({ causal, backward: true }), ({ keys, values }) => ({
      keys: offset(keys, 3),
      values: offset(values, 3, 'of values'),
    }));
    expectNearReference(problem, 0.04);
  });
});

test.each([0, 1, 2])('under a causal mask, an offset goes though key %i lacks it', async (key) => {
  const problem = changed(await coreOf({ causal: true }), ({ keys }) => ({
    keys: offset(keys, 30).fill(0, key * WIDTH, (key + 1) * WIDTH),
  }));
  expectNearReference(problem, 0.04);
});

test('under a causal mask, no later token changes an earlier output', async () => {
  const problem = changed(await coreOf({ causal: true }), ({ keys }) => ({
    keys: offset(keys, 30),
  }));
  const [before] = floatsOnModel(problem);
  for (const from of [1, 2, 3, 24]) {
    const other = changed(problem, ({ keys }) => ({
      keys: keys.map((value, at) => (at < from * WIDTH ? value : value + Math.sin(at))),
    }));
    const [after] = floatsOnModel(other);
    const earlier = from * 2 * WIDTH;
    expect(after.hidden.slice(0, earlier)).toEqual(before.hidden.slice(0, earlier));
    expect(after.hidden).not.toEqual(before.hidden);
  }
});

test("a query that sees no key keeps its zeros when V's offset is put back", async () => {
  const problem = await formProblem(
    { model: { kind: 'core', heads: 1, headDim: 8, tokens: 12, causal: true, backward: true } },
    [[ones(12), `00${ones(10)}`]],
  );
  const [{ hidden }] = floatsOnModel(problem);
  expect(hidden.subarray(0, 16).some(Boolean)).toBe(false);
  expect(hidden.subarray(16).every(Boolean)).toBe(true);
});
