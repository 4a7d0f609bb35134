import { describe, expect, it } from 'vitest';
import { runReference } from '../../src/ir/reference/reference.js';
import type { Problem } from '../../src/runtime/problem.js';
import { refusal, tiny } from '../support/checkpoint-runs.js';
import { directAttention } from '../support/direct-attention.js';
import { floatsOnModel, ones, onModel, problemOf, sequenceOf } from '../support/problems.js';

const ATTENTION = { kind: 'attention', heads: 3, dim: 78, tokens: 17 };
const BLOCK = { ...ATTENTION, kind: 'block', ffn: 50, layers: 2 };

function errorAgainstFloat(problem: Problem): number {
  const flatten = (results) =>
    results.flatMap(({ hidden, tokenLogits }) => [...hidden, ...(tokenLogits ?? [])]);
  const got = flatten(floatsOnModel(problem));
  const want = flatten(runReference(problem.workload.network, problem.batch.sequences));
  expect(got).toHaveLength(want.length);
  return Math.hypot(...want.map((value, index) => value - got[index])) / Math.hypot(...want);
}

describe('the model', () => {
  it.each([4, 8, 32])('equals attention written out directly, with %i rows', async (rows) => {
    const spec = { model: ATTENTION, hardware: { engines: 2, rows, cols: 8 } };
    const problem = await problemOf(spec, ones(17), '0110100111', '1', '00');
    const { design, workload, batch } = problem;
    expect(onModel(problem)).toEqual(directAttention(workload.network, batch.sequences, design));
  });

  it.each([
    ATTENTION,
    BLOCK,
    { ...BLOCK, activation: 'gelu', finalNorm: true },
    { ...BLOCK, activation: 'gelu-tanh', normFirst: true },
    { ...BLOCK, normFirst: true, finalNorm: true, normEps: 0.5 },
  ])('is close to float for %j', async (model) => {
    const problem = await problemOf({ model, hardware: { engines: 2 } }, ones(17), '0110100111');
    expect(errorAgainstFloat(problem)).toBeLessThan(0.025);
  });

  it.each([
    ['bert', 'none'],
    ['roberta', 'tokens'],
    ['distilbert', 'classify'],
    ['vit', 'classify'],
  ] as const)('is close to float for a %s with head %s', async (family, head) => {
    const problem = await problemOf({ model: { checkpoint: tiny(family, { head }) } });
    expect(errorAgainstFloat(problem)).toBeLessThan(0.04);
  });
});

describe.each([ATTENTION, BLOCK, { ...BLOCK, normFirst: true }])('results of %j', (model) => {
  const run = async (hardware: object, ...inputs) =>
    onModel(await problemOf({ model, hardware: { rows: 4, ...hardware } }, ...inputs));
  const masked = sequenceOf(78, '01101111101110110');

  it.each([
    { engines: 2 },
    { engines: 5 },
    { cols: 64 },
    { tokenTile: 4 },
    { tokenTile: 9, engines: 3 },
  ])('do not change with %j', async (hardware) => {
    expect(await run(hardware, ones(17), masked)).toEqual(await run({}, ones(17), masked));
  });

  it('do not change with batch neighbours', async () => {
    const together = await run({ tokenTile: 64 }, '111', masked, ones(9));
    expect(together.wide[1]).toEqual((await run({}, masked)).wide[0]);
  });

  it('do not change with what masked positions hold, and are zero there', async () => {
    const clean = {
      ...masked,
      hidden: masked.hidden.map((value) => (Math.abs(value) < 9 ? value : 0)),
    };
    const results = await run({}, masked);
    expect(results).toEqual(await run({}, clean));
    expect(results.wide[0].subarray(0, 78)).toEqual(new Int32Array(78));
    expect(results.wide[0].subarray(78, 156)).not.toEqual(new Int32Array(78));
  });
});

describe('range', () => {
  const spec = { model: BLOCK, numerics: { fractionBits: 20 } };

  it('is flagged when a value inside overflows', async () => {
    expect(onModel(await problemOf(spec, sequenceOf(78, '111', 1, 2000))).saturated).toBe(true);
    expect(onModel(await problemOf(spec, '111')).saturated).toBe(false);
  });

  it('is an error, with a way out, when an input is past it', async () => {
    const { keep, hidden } = sequenceOf(78, '11');
    const problem = await problemOf(spec, { keep, hidden: hidden.with(80, 5000) });
    expect(await refusal(() => onModel(problem))).toBe(
      'input sequence 0, position 1: 5000 is outside the wide range, +-2048; set numerics.fractionBits to 18 or less',
    );
  });
});
