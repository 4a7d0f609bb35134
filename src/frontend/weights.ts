/** Where a network's tensors come from: files, or a seed. */

import type { Linear, Norm } from '../ir/network.js';
import { InputError } from '../support/errors.js';
import {
  elementCount,
  findNonFinite,
  type ReadElements,
  type StoredTensor,
  type StoredTensors,
  showShape,
} from '../support/files/tensor.js';
import { plural, problemsIn, some } from '../support/wording.js';
import { randomSequence } from './random.js';

export interface Weights {
  tensor(name: string, shape: readonly number[]): ReadElements;
}

export const zeros =
  (count: number): ReadElements =>
  (start = 0, end = count) =>
    new Float32Array(end - start);

export const rowsOf =
  (read: ReadElements, outputs: number, inputs: number): Linear['weight'] =>
  (first = 0, end = outputs) =>
    read(first * inputs, end * inputs);

export function linear(
  weights: Weights,
  name: string,
  outputs: number,
  inputs: number,
  biased = true,
): Linear {
  const weight = weights.tensor(`${name}.weight`, [outputs, inputs]);
  const bias = biased ? weights.tensor(`${name}.bias`, [outputs]) : zeros(outputs);
  return { inputs, outputs, weight: rowsOf(weight, outputs, inputs), bias };
}

/** Some of a layer's outputs as a layer of their own, times a gain. */
export function outputsOf(layer: Linear, start: number, outputs: number, gain = 1): Linear {
  const scaled = (values: Float32Array): Float32Array =>
    gain === 1 ? values : values.map((value) => value * gain);
  return {
    inputs: layer.inputs,
    outputs,
    weight: (first = 0, end = outputs) => scaled(layer.weight(start + first, start + end)),
    bias: () => scaled(layer.bias().slice(start, start + outputs)),
  };
}

/** A layer whose weight is stored [inputs, outputs], as GPT-2's are. */
export function transposedLinear(
  weights: Weights,
  name: string,
  outputs: number,
  inputs: number,
): Linear {
  const stored = weights.tensor(`${name}.weight`, [inputs, outputs]);
  function weight(first = 0, end = outputs): Float32Array {
    const all = stored();
    const rows = new Float32Array((end - first) * inputs);
    for (let input = 0; input < inputs; input++) {
      for (let output = first; output < end; output++) {
        rows[(output - first) * inputs + input] = all[input * outputs + output];
      }
    }
    return rows;
  }
  return { inputs, outputs, weight, bias: weights.tensor(`${name}.bias`, [outputs]) };
}

export function norm(weights: Weights, name: string, dim: number, biased = true): Norm {
  const gamma = weights.tensor(`${name}.weight`, [dim]);
  return { gamma, beta: biased ? weights.tensor(`${name}.bias`, [dim]) : zeros(dim) };
}

/**
 * Matrices keep the variance of what passes through them. Biases are not zero and norm gains
 * are not one, so that hardware which dropped either would be caught.
 */
export function seededWeights(seed: number): Weights {
  return {
    tensor(name, shape) {
      const isMatrix = shape.length > 1;
      const centre = isMatrix || name.endsWith('bias') ? 0 : 1;
      const reach = isMatrix ? Math.sqrt(3 / elementCount(shape.slice(1))) : 0.25;
      const random = randomSequence(seed, name);
      return (start = 0, end = elementCount(shape)) =>
        new Float32Array(end - start).map((_, i) => centre + reach * (2 * random(start + i) - 1));
    },
  };
}

const MOST_SHAPES_SHOWN = 6;

/** Notes what is asked for and what is amiss, so that `check` can report everything at once. */
export class StoredWeights implements Weights {
  private readonly unused = new Map<string, string>();
  private readonly tensors = new Map<string, StoredTensor>();
  private readonly missing: string[] = [];
  private readonly misshapen: string[] = [];

  /** `rename` gives the name by which a stored tensor will be asked for. */
  constructor(
    private readonly subject: string,
    stored: StoredTensors,
    rename: (stored: string) => string = (name) => name,
  ) {
    for (const [storedName, tensor] of stored) {
      const name = rename(storedName);
      const rival = this.unused.get(name);
      if (rival) {
        throw new InputError(`${subject} holds both ${rival} and ${storedName}; keep only one`);
      }
      this.unused.set(name, storedName);
      this.tensors.set(name, tensor);
    }
  }

  tensor(name: string, shape: readonly number[]): ReadElements {
    const tensor = this.tensors.get(name);
    this.unused.delete(name);
    if (!tensor) {
      this.missing.push(name);
      return zeros(elementCount(shape));
    }
    if (showShape(tensor.shape) !== showShape(shape)) {
      this.misshapen.push(`${name} has shape ${showShape(tensor.shape)}, not ${showShape(shape)}`);
    }
    return (start, end) => {
      const values = tensor.read(start, end);
      const bad = findNonFinite(values);
      if (bad < 0) return values;
      throw new InputError(`${this.subject}: ${name} holds ${values[bad]}; use finite weights`);
    };
  }

  /**
   * Throws if any tensor was missing or of another shape. Otherwise gives a note about the unused
   * ones, apart from those that are known to be spare.
   */
  check(wayOut: string, isSpare: (name: string) => boolean = () => false): string[] {
    const problems = this.misshapen.slice(0, MOST_SHAPES_SHOWN);
    const others = this.misshapen.length - problems.length;
    if (others > 0) problems.push(`the shape of ${plural(others, 'more tensor')} is wrong too`);
    if (this.missing.length > 0) problems.push(`it lacks ${some(this.missing)}`);
    if (problems.length > 0) {
      const { message } = problemsIn(this.subject, problems);
      throw new InputError(`${message}${problems.length > 1 ? '\n' : '. '}${wayOut}`);
    }
    const unused = [...this.unused].filter(([name]) => !isSpare(name)).map(([, stored]) => stored);
    if (unused.length === 0) return [];
    return [`${this.subject} has ${plural(unused.length, 'unused tensor')}: ${some(unused)}`];
  }
}
