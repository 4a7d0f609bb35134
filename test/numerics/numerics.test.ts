import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { narrow, narrowingShift, quantiseWeights } from '../../src/target/numerics/blocks.js';
import { alignTerm, roundShift, saturate, toFactor } from '../../src/target/numerics/fixed.js';
import {
  gatherMoments,
  inverseDeviation,
  normConstants,
  rowMean,
} from '../../src/target/numerics/norm.js';
import { emptySoftmaxRow, softmaxBlock } from '../../src/target/numerics/softmax.js';
import {
  ACTIVATION_TABLES,
  activate,
  EXP_TABLE,
  interpolate,
  positionBits,
  RECIPROCAL_TABLE,
} from '../../src/target/numerics/tables.js';

const ONE = 2 ** 14;

describe('scalars', () => {
  it('round ties upwards, for both signs', () => {
    expect([5, -5, 6, -6, 7, -7].map((value) => roundShift(value, 2))).toEqual([
      1, -1, 2, -1, 2, -2,
    ]);
  });

  it('shift a 50-bit product exactly', () => {
    const product = fc.bigInt({ min: -(2n ** 49n), max: 2n ** 49n });
    fc.assert(
      fc.property(product, fc.bigInt({ min: 1n, max: 63n }), (value, shift) => {
        const exact = (value + (1n << (shift - 1n))) >> shift;
        expect(BigInt(roundShift(Number(value), Number(shift)))).toBe(exact);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  it('raise the flag only past the ends of the range', () => {
    const overflow = { saturated: false };
    expect([2 ** 31 - 1, -(2 ** 31)].map((value) => saturate(value, overflow))).toEqual([
      2 ** 31 - 1,
      -(2 ** 31),
    ]);
    expect(alignTerm(0, 100, 14, overflow)).toBe(0);
    expect(overflow.saturated).toBe(false);
    expect(alignTerm(1, 17, 14, overflow)).toBe(2 ** 33 - 1);
    expect(overflow.saturated).toBe(true);
  });

  it('become factors with all 18 bits in use', () => {
    expect(toFactor(1)).toEqual({ mantissa: 65536, shift: 16 });
    expect(toFactor(-0.75)).toEqual({ mantissa: -98304, shift: 17 });
    expect(toFactor(2 ** 17)).toBeUndefined();
    expect(toFactor(Number.NaN)).toBeUndefined();
  });
});

describe('blocks', () => {
  it('take the least shift that keeps the rounded mantissa in range', () => {
    expect([0, 127, 128, 254, 255, 509, 510].map((peak) => narrowingShift(peak))).toEqual([
      0, 0, 1, 1, 2, 2, 3,
    ]);
  });

  it('never hold -128', () => {
    expect(narrow(-(2 ** 31), narrowingShift(2 ** 31))).toBe(-127);
    const mantissas = new Int8Array(2);
    expect(quantiseWeights(Float64Array.of(-1, 0.5), mantissas)).toBe(-6);
    expect([...mantissas]).toEqual([-64, 32]);
  });
});

describe('tables', () => {
  it.each([
    ['exp', EXP_TABLE, (x: number) => 2 ** x, 1.5e-4],
    ['reciprocal', RECIPROCAL_TABLE, (x: number) => 2 / (1 + x), 1.5e-4],
  ])('follow %s', (_, table, exact, tolerance) => {
    const end = 2 ** positionBits(table);
    for (let position = 0; position < end; position += 997) {
      expect(Math.abs(interpolate(table, position) / 2 ** 16 - exact(position / end))).toBeLessThan(
        tolerance,
      );
    }
  });

  it.each([
    ['gelu', [0.841345, -0.158655, -0.00405, 9]],
    ['gelu-tanh', [0.841192, -0.158808, -0.003637, 9]],
    ['relu', [1, 0, 0, 9]],
  ] as const)('give %s at 1, -1, -3 and 9', (name, expected) => {
    for (const [index, x] of [1, -1, -3, 9].entries()) {
      expect(activate(x * ONE, ACTIVATION_TABLES[name], 14) / ONE).toBeCloseTo(expected[index], 4);
    }
  });
});

describe('softmax', () => {
  it('keeps a block whose scores are far below the maximum so far', () => {
    const row = emptySoftmaxRow();
    const mantissas = new Int8Array(2);
    const block = (...scores: number[]) =>
      softmaxBlock(
        row,
        Int32Array.from(scores, (score) => score * ONE),
        new Int8Array(2),
        14,
        mantissas,
      );
    const first = block(300, 299);
    const second = block(290, -300);
    expect([...mantissas]).toEqual([64, 0]);
    expect(second).toEqual({ exponent: first.exponent - 10, rescale: 0 });
    expect(row.sum / 2 ** 22).toBe(1 + 1 / 2 + 1 / 1024);
  });
});

describe('the norm', () => {
  it.each([
    ['small values', [0.01, -0.02, 0.015, 0.005]],
    ['a mean of 1,000', [1001, 999, 1002, 998]],
    ['one huge channel', [29345, 1, -2, 3]],
  ])('finds the mean and deviation of %s', (_, values) => {
    const row = Int32Array.from(values, (value) => Math.round(value * ONE));
    const moments = { sum: 0n, squares: 0n };
    gatherMoments(row, moments);
    const mean = row.reduce((sum, value) => sum + value / 4, 0);
    const sigma = Math.sqrt(row.reduce((sum, value) => sum + (value - mean) ** 2 / 4, 0)) / ONE;
    const { mantissa, shift } = inverseDeviation(moments, normConstants(4, 1e-12, 14), 14);
    expect(Math.abs(rowMean(moments, 4) - mean)).toBeLessThanOrEqual(0.5);
    expect((mantissa / 2 ** shift) * sigma).toBeCloseTo(1, 3);
  });
});
