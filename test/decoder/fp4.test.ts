import { expect, test } from 'vitest';
import { Dice } from '../../bench/random-specs.js';
import { WEIGHT_EXPONENT } from '../../src/target/numerics/formats.js';
import { quantiseFp4, widenFp4 } from '../../src/target/numerics/fp4.js';

const E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6];

function widened(codes: Int8Array): number[] {
  const mantissas = new Int8Array(2 * codes.length);
  widenFp4(codes, mantissas);
  return [...mantissas];
}

function rounded(values: readonly number[]): number[] {
  const codes = new Int8Array(values.length / 2);
  const exponent = quantiseFp4(Float64Array.from(values), codes);
  expect(exponent).toBeGreaterThanOrEqual(WEIGHT_EXPONENT.least);
  return widened(codes).map((mantissa) => mantissa * 2 ** exponent);
}

test('codes widen to twice their E2M1 values, the low half of a byte first', () => {
  const codes = Int8Array.of(0x10, 0x32, 0x54, 0x76, 0x98, 0xba, 0xdc, 0xfe);
  expect(widened(codes)).toEqual([...E2M1.map((x) => 2 * x), ...E2M1.map((x) => 0 - 2 * x)]);
});

test.each([2 ** -10, 1, 8])('E2M1 values times %d are kept exactly', (scale) => {
  const values = [...E2M1.map((x) => x * scale), ...E2M1.map((x) => 0 - x * scale)];
  expect(rounded(values)).toEqual(values);
});

test('a tie goes away from zero', () => {
  expect(rounded([6, 6, 0.25, -0.25, 1.25, -1.75])).toEqual([6, 6, 0.5, -0.5, 1.5, -2]);
});

test('the largest weight is clipped only when that is the smaller error', () => {
  expect(rounded([6.5, 0.5, 1.5, -0.5])).toEqual([6, 0.5, 1.5, -0.5]);
  expect(rounded([11, 0.4, 2, -1])).toEqual([12, 0, 2, -1]);
});

test('zeros, and weights too small for any scale, are zero', () => {
  expect(rounded([0, 0])).toEqual([0, 0]);
  expect(rounded([1e-300, -1e-300])).toEqual([0, 0]);
});

test('no other scale or codes would be closer to a random block', () => {
  const dice = new Dice(1);
  const errorAt = (values: number[], scale: number): number =>
    Math.hypot(
      ...values.map((x) => Math.min(...E2M1.map((y) => Math.abs(Math.abs(x) - y * scale)))),
    );
  for (let block = 0; block < 200; block++) {
    const reach = 2 ** (8 * dice.share() - 6);
    const values = Array.from({ length: 32 }, () => reach * (2 * dice.share() - 1) ** 3);
    const errors = Array.from({ length: 16 }, (_, step) => errorAt(values, 2 ** (step - 12)));
    const error = Math.hypot(...rounded(values).map((x, i) => x - values[i]));
    expect(error).toBeCloseTo(Math.min(...errors), 12);
  }
});
