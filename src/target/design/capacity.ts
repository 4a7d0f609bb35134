/** All that the generated hardware takes from a model: sizes, and the parts that it needs. */

import { FEATURES, type Features, featureSet } from '../isa/features.js';

export interface Capacity {
  readonly blockColumns: number;
  readonly wideColumns: number;
  /** Sums in flight for each token: one panel of scores, and a whole head of context. */
  readonly accumulatorSlots: number;
  /** The most blocks in one sum. */
  readonly maxDepth: number;
  /** The widest row of a norm. */
  readonly normWidth: number;
  readonly features: Features;
}

export const hasLogSums = ({ probabilities, logFeatures }: Capacity['features']): boolean =>
  probabilities || logFeatures;

/** The least hardware that serves both. */
export const mergeCapacities = (a: Capacity, b: Capacity): Capacity => ({
  blockColumns: Math.max(a.blockColumns, b.blockColumns),
  wideColumns: Math.max(a.wideColumns, b.wideColumns),
  accumulatorSlots: Math.max(a.accumulatorSlots, b.accumulatorSlots),
  maxDepth: Math.max(a.maxDepth, b.maxDepth),
  normWidth: Math.max(a.normWidth, b.normWidth),
  features: featureSet(
    Object.fromEntries(FEATURES.map((name) => [name, a.features[name] || b.features[name]])),
  ),
});
