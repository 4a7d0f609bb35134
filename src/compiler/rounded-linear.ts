/** Rounds a linear layer to blocks and wide biases, for the RTL's images and the kernel's alike. */

import { type LinearNode, labelOf } from '../ir/graph.js';
import { slabRowsOf } from '../ir/slabs.js';
import { InputError } from '../support/errors.js';
import type { Design } from '../target/design/design.js';
import { quantiseWeights } from '../target/numerics/blocks.js';
import { WEIGHT_EXPONENT } from '../target/numerics/formats.js';
import { hadamardWeights } from '../target/numerics/hadamard.js';
import { toWideChecked } from './wide-range.js';

/** An index of -1 is padding, whose values are zero. Ascending outputs read each slab once. */
export interface RoundedLinear {
  /** Fills `mantissas` with one output's weights for `inputs`, and returns their exponent. */
  block(output: number, inputs: ArrayLike<number>, mantissas: Int8Array): number;
  bias(output: number): number;
}

interface Rounding {
  readonly hadamard?: boolean;
  readonly quantise?: typeof quantiseWeights;
  /** The outputs that will be asked for, if not all. */
  readonly first?: number;
  readonly end?: number;
}

export function roundLinear(
  { rows, fractionBits }: Pick<Design, 'rows' | 'fractionBits'>,
  node: LinearNode,
  { hadamard, quantise = quantiseWeights, first = 0, end = node.width }: Rounding = {},
): RoundedLinear {
  const { weights: linear, gain } = node;
  const label = labelOf(node);
  const slabRows = slabRowsOf(linear);
  const bias = linear.bias();
  const values = new Float64Array(rows);
  let slab: Float32Array = new Float32Array();
  let slabStart = Number.NEGATIVE_INFINITY;

  function rowStart(output: number): number {
    if (output < slabStart || output >= slabStart + slabRows) {
      slabStart = output - ((output - first) % slabRows);
      slab = linear.weight(slabStart, Math.min(slabStart + slabRows, end));
    }
    return (output - slabStart) * linear.inputs;
  }

  return {
    block(output: number, inputs: ArrayLike<number>, mantissas: Int8Array): number {
      const start = output < 0 ? 0 : rowStart(output);
      const weight = slab;
      for (let row = 0; row < rows; row++) {
        values[row] = output < 0 || inputs[row] < 0 ? 0 : weight[start + inputs[row]] * gain;
      }
      if (hadamard) hadamardWeights(values);
      const exponent = quantise(values, mantissas);
      if (exponent <= WEIGHT_EXPONENT.most) return exponent;
      throw new InputError(
        `${label}: row ${output} of the weight has a value that is NaN, infinite or too large ` +
          'for a block; repair the weights',
      );
    },
    bias: (output: number): number =>
      output < 0
        ? 0
        : toWideChecked(bias[output] * gain, fractionBits, () => `${label} bias[${output}]`),
  };
}
