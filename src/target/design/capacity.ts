/** All that the generated hardware takes from a model: sizes, and the parts that it needs. */

import { hidesKeys, type Shape } from '../../ir/network.js';
import { LIMITS } from '../../support/limits.js';
import { FEATURES, type Features, featureSet } from '../isa/features.js';
import type { Geometry } from './geometry.js';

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

export function capacityFor(shape: Shape, geometry: Geometry, rows: number): Capacity {
  const { attention, block, core } = shape;
  const { hidden, context, ffn, patches, headBlocks, panelSquares } = geometry;
  const backward = core?.backward ?? false;
  // A softmax keeps its sums small; these add a term for every block of keys.
  const sumsKeys = backward || attention.form === 'low-rank';
  const products = core ? [headBlocks] : [hidden, context, ffn, patches].map(({ depth }) => depth);
  return {
    blockColumns: geometry.blockBuffer.end,
    wideColumns: geometry.wideBuffer.end,
    accumulatorSlots: 1 + Math.ceil(headBlocks / panelSquares),
    maxDepth: Math.max(...products, sumsKeys ? LIMITS.tokens / rows : 0),
    normWidth: block ? shape.dim : 0,
    features: featureSet({
      ...(block && { [block.activation]: true }),
      hadamard: block?.gated,
      norm: block !== undefined,
      peaks: headBlocks > 1 && (!core || attention.form !== 'softmax'),
      masks: hidesKeys(attention),
      factors: backward || (block?.gated ?? false),
      rotation: attention.rotary,
      probabilities: backward || attention.threePass,
      logFeatures: attention.form === 'linear',
      mix: attention.form === 'low-rank',
      rowTotals: backward,
    }),
  };
}
