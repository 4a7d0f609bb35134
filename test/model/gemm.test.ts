import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { FRACTION_BITS } from '../../src/support/limits.js';
import { type BlockMatrix, type Multiply, multiply } from '../../src/target/emulator/gemm.js';
import { multiplyPlain } from '../../src/target/emulator/gemm-plain.js';
import { GUARD_BITS } from '../../src/target/numerics/formats.js';

interface Problem {
  source: BlockMatrix;
  squares: Int8Array;
  columns: number;
  rows: number;
  fractionBits: number;
}

function solve(method: Multiply, { source, squares, columns, rows, fractionBits }: Problem) {
  const overflow = { saturated: false };
  return { wide: method(source, squares, columns, rows, fractionBits, overflow), ...overflow };
}

function problems(least: number, most: number): fc.Arbitrary<Problem> {
  const sizes = fc.record({
    rows: fc.constantFrom(4, 8, 16, 32, 64, 128),
    depth: fc.integer({ min: 1, max: 3 }),
    tokens: fc.integer({ min: 1, max: 9 }),
    columns: fc.integer({ min: 1, max: 2 }),
    fractionBits: fc.integer({ min: FRACTION_BITS.least, max: FRACTION_BITS.most }),
    seed: fc.integer(),
  });
  return sizes.map(({ rows, depth, tokens, columns, fractionBits, seed }) => {
    const draw = (numRuns: number, min: number, max: number) =>
      Int8Array.from(
        fc.sample(fc.integer({ min, max }), { numRuns, seed: seed++, unbiased: true }),
      );
    const squareBytes = (rows + 1) * rows;
    const squares = draw(columns * depth * squareBytes, -128, 127);
    for (let at = 0; at < squares.length; at += squareBytes)
      squares.set(draw(rows, least, most), at);
    const mantissas = draw(depth * tokens * rows, -128, 127);
    const exponents = draw(depth * tokens, least, most);
    return {
      source: { mantissas, exponents, depth, tokens },
      squares,
      columns,
      rows,
      fractionBits,
    };
  });
}

/** One token whose first output is the sum of the terms mantissa * 2^shift, in accumulator units. */
function sumOf(terms: readonly (readonly [mantissa: number, shift: number])[]): Problem {
  const fractionBits = FRACTION_BITS.usual;
  const source = {
    mantissas: Int8Array.from(terms.flatMap(([mantissa]) => [mantissa, 0, 0, 0])),
    exponents: Int8Array.from(terms, ([, shift]) => shift - fractionBits - GUARD_BITS),
    depth: terms.length,
    tokens: 1,
  };
  const squares = Int8Array.from({ length: 20 * terms.length }, (_, i) => (i % 20 === 4 ? 1 : 0));
  return { source, squares, columns: 1, rows: 4, fractionBits };
}

describe('the SIMD product', () => {
  it.each([
    ['terms that round', -18, -6],
    ['terms near saturation', -3, 2],
    ['any exponents', -128, 127],
  ])('equals the plain one on %s', (_, least, most) => {
    const agrees = fc.property(problems(least, most), (problem) => {
      expect(solve(multiply, problem)).toEqual(solve(multiplyPlain, problem));
    });
    fc.assert(agrees, { numRuns: 60, seed: 1 });
  });

  // biome-ignore format: a table
  it.each([
    ['a positive tie', [[3, -1]], 1, false],
    ['a negative tie', [[-5, -1]], 0, false],
    ['the lowest term', [[-1, 33]], -(2 ** 31), false],
    ['a term too high, though the sum is not', [[1, 33], [-1, 33], [-2, 0]], -1, true],
    ['a term too low, though the sum is not', [[-3, 32], [1, 32]], -(2 ** 30), true],
    ['the highest sum', [[1, 32], [1, 32], [-3, 0]], 2 ** 31 - 1, false],
    ['a sum that rounds too high', [[1, 32], [1, 32], [-2, 0]], 2 ** 31 - 1, true],
    ['a sum too low', [[-1, 33], [-3, 0]], -(2 ** 31), true],
  ] as const)('handles %s', (_, terms, wide, saturated) => {
    for (const method of [multiply, multiplyPlain]) {
      expect(solve(method, sumOf(terms))).toEqual({ wide: Int32Array.of(wide, 0, 0, 0), saturated });
    }
  });
});
