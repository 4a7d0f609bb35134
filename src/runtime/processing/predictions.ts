/** A classifier's logits as label names. */
import { largestAt } from '../../support/files/tensor.js';
import type { Batch } from './inputs.js';
import type { Outputs } from './outputs.js';

export interface Prediction {
  readonly label: string;
  /** The softmax of the logits, at that label. */
  readonly probability: number;
}

function best(logits: Float32Array, labels: readonly string[]): Prediction {
  const likeliest = largestAt(logits);
  const total = logits.reduce((sum, logit) => sum + Math.exp(logit - logits[likeliest]), 0);
  return { label: labels[likeliest], probability: 1 / total };
}

/** One for each sequence; or, from a token classifier, one for each of its unmasked tokens. */
export function predictions(
  { tensors, labels }: Outputs,
  { sequences }: Batch,
): (Prediction | Prediction[])[] | undefined {
  const logits = tensors.get('logits');
  if (!logits || !labels) return undefined;
  const row = (index: number): Prediction =>
    best(logits.data.subarray(index * labels.length, (index + 1) * labels.length), labels);
  if (logits.shape.length === 2) return sequences.map((_, index) => row(index));
  return sequences.map(({ keep }, index) =>
    [...keep.keys()].filter((at) => keep[at]).map((at) => row(index * logits.shape[1] + at)),
  );
}
