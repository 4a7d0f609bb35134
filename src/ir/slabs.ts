/** Weights are read in slabs of rows, so that a large layer is never in memory whole. */
import type { Linear } from './graph.js';

const SLAB_VALUES = 2 ** 22;

export const slabRowsOf = ({ inputs }: Linear): number => Math.ceil(SLAB_VALUES / inputs);

export function eachSlab(linear: Linear, visit: (slab: Float32Array, first: number) => void): void {
  const slabRows = slabRowsOf(linear);
  for (let first = 0; first < linear.outputs; first += slabRows) {
    visit(linear.weight(first, Math.min(first + slabRows, linear.outputs)), first);
  }
}

export function eachRow(linear: Linear, visit: (row: Float32Array, output: number) => void): void {
  const { inputs } = linear;
  eachSlab(linear, (slab, first) => {
    for (let start = 0, output = first; start < slab.length; start += inputs, output++) {
      visit(slab.subarray(start, start + inputs), output);
    }
  });
}
