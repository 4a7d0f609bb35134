/** Weights are read in slabs, so that a large layer is never in memory whole. */
import type { Linear } from '../ir/network.js';

const SLAB_VALUES = 2 ** 22;

export const slabRowsOf = ({ inputs }: Linear): number => Math.ceil(SLAB_VALUES / inputs);

export function eachRow(linear: Linear, visit: (row: Float32Array, output: number) => void): void {
  const { inputs, outputs } = linear;
  const slabRows = slabRowsOf(linear);
  for (let first = 0; first < outputs; first += slabRows) {
    const slab = linear.weight(first, Math.min(first + slabRows, outputs));
    for (let start = 0, output = first; start < slab.length; start += inputs, output++) {
      visit(slab.subarray(start, start + inputs), output);
    }
  }
}
