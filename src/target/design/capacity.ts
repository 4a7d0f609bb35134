/** All that the generated hardware takes from a model: sizes, and the parts that it needs. */

import { type Activation, hidesKeys, type Shape } from '../../ir/network.js';
import { LIMITS } from '../../support/limits.js';
import type { Geometry } from './geometry.js';

/** Hardware that a design has only if its model uses it. */
export const FEATURES = {
  norm: "LayerNorm and RMSNorm, and the feed-forward layer's activation",
  peaks: 'one exponent for a head of several blocks',
  masks: 'causal, window and sparse masks',
  factors: 'products of two tensors, lane by lane',
  rotation: 'rotary position embeddings',
  probabilities: 'probabilities from a known row sum',
  logFeatures: 'linear attention',
  mix: 'low-rank attention',
  rowTotals: 'the sum of a row, for the backward pass',
} as const;

export type Feature = keyof typeof FEATURES;

export interface Capacity {
  readonly blockColumns: number;
  readonly wideColumns: number;
  /** Sums in flight for each token: one panel of scores, and a whole head of context. */
  readonly accumulatorSlots: number;
  /** The most blocks in one sum. */
  readonly maxDepth: number;
  /** The widest row of a norm. */
  readonly normWidth: number;
  readonly activation?: Activation;
  readonly features: Readonly<Record<Feature, boolean>>;
}

export const hasLogSums = ({ probabilities, logFeatures }: Capacity['features']): boolean =>
  probabilities || logFeatures;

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
    activation: block?.activation,
    features: {
      norm: block !== undefined,
      peaks: headBlocks > 1 && (!core || attention.form !== 'softmax'),
      masks: hidesKeys(attention),
      factors: backward || (block?.gated ?? false),
      rotation: attention.rotary,
      probabilities: backward || attention.threePass,
      logFeatures: attention.form === 'linear',
      mix: attention.form === 'low-rank',
      rowTotals: backward,
    },
  };
}
