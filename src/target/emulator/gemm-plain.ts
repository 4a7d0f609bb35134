/** What a product of blocks means, in the plainest loops. `gemm.ts` is tested against this. */
import { alignTerm, leaveAccumulator, type Overflow } from '../numerics/fixed.js';

export interface BlockMatrix {
  /** [depth][tokens][rows]. */
  readonly mantissas: Int8Array;
  /** [depth][tokens]. */
  readonly exponents: Int8Array;
  readonly depth: number;
  readonly tokens: number;
}

/**
 * Multiplies `source` by [columns][depth] squares, and gives [columns][tokens][rows] wide values.
 * A square is rows + 1 lines of `rows` bytes: the exponents of its output columns, and then the
 * mantissas of each.
 */
export type Multiply = (
  source: BlockMatrix,
  squares: Int8Array,
  columns: number,
  rows: number,
  fractionBits: number,
  overflow: Overflow,
) => Int32Array;

export const multiplyPlain: Multiply = (source, squares, columns, rows, fractionBits, overflow) => {
  const { mantissas, exponents, depth, tokens } = source;
  const wide = new Int32Array(columns * tokens * rows);
  for (let column = 0; column < columns; column++) {
    for (let token = 0; token < tokens; token++) {
      for (let lane = 0; lane < rows; lane++) {
        let sum = 0;
        for (let step = 0; step < depth; step++) {
          const block = step * tokens + token;
          const square = (column * depth + step) * (rows + 1) * rows;
          const line = square + (1 + lane) * rows;
          let dot = 0;
          for (let i = 0; i < rows; i++) dot += mantissas[block * rows + i] * squares[line + i];
          sum += alignTerm(dot, exponents[block] + squares[square + lane], fractionBits, overflow);
        }
        wide[(column * tokens + token) * rows + lane] = leaveAccumulator(sum, overflow);
      }
    }
  }
  return wide;
};
