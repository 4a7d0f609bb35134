/** Chooses the next token from its logits. */
import { largestAt } from '../../support/files/tensor.js';

export interface Sampling {
  /** With neither this nor `topP`, or with zero, the likeliest token is taken. */
  readonly temperature?: number;
  /** Draws only from the likeliest tokens whose probabilities add up to this. */
  readonly topP?: number;
}

/** `chance` is uniform over 0 up to 1. */
export function chooseToken(logits: Float32Array, sampling: Sampling, chance: number): number {
  const { topP = 1, temperature = sampling.topP === undefined ? 0 : 1 } = sampling;
  const likeliest = largestAt(logits);
  const top = logits[likeliest];
  // A checkpoint's rules can ban every token, which leaves nothing to draw from.
  if (temperature === 0 || !Number.isFinite(top)) return likeliest;

  const weights = Float64Array.from(logits, (logit) => Math.exp((logit - top) / temperature));
  const order = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  const sums = new Float64Array(order.length);
  let sum = 0;
  for (const [rank, token] of order.entries()) {
    sum += weights[token];
    sums[rank] = sum;
  }
  const allowed = sums.find((partial) => partial >= topP * sum) ?? sum;
  return order[sums.findIndex((partial) => partial > chance * allowed)];
}
