/** What a count of cycles means for a given batch. */

import type { LogitRows, Outline, Shape } from '../../ir/network.js';
import { visibilityOf } from '../../runtime/driver/visibility.js';
import type { Design } from '../../target/design/design.js';

/** One call of the driver: a batch, or one more token of a sequence. */
export interface Task {
  readonly batch: readonly Outline[];
  readonly logits: LogitRows;
}

export interface Traffic {
  readonly cycles: number;
  /** The mean for one token after the prompt. */
  readonly decodeCycles?: number;
  readonly bytesRead: number;
  readonly bytesWritten: number;
}

export interface Performance extends Traffic {
  readonly milliseconds: number;
  readonly sequencesPerSecond: number;
  readonly tops: number;
  readonly macs: number;
  readonly utilisation: number;
}

export const meanOf = (values: readonly number[]): number | undefined =>
  values.length > 0
    ? Math.round(values.reduce((sum, value) => sum + value) / values.length)
    : undefined;

/** Weights that every token meets in each projection of one layer. */
function layerWeights({ dim, heads, kvHeads, headDim, block, core }: Shape) {
  const ofHead = core ? 0 : dim * headDim;
  const feedForward = dim * (block?.ffn ?? 0);
  return {
    key: kvHeads * ofHead,
    value: kvHeads * ofHead,
    query: heads * ofHead,
    output: heads * ofHead,
    gate: block?.gated ? feedForward : 0,
    up: feedForward,
    down: feedForward,
  };
}

const sumOf = (parts: Readonly<Record<string, number>>): number =>
  Object.values(parts).reduce((sum, part) => sum + part, 0);

/** Weights that every token meets on its way through the layers, and those of the head. */
export function weightCounts(shape: Shape): { layers: number; head: number } {
  const { dim, layers, tokenLabels = 0 } = shape;
  return { layers: layers * sumOf(layerWeights(shape)), head: tokenLabels * dim };
}

/**
 * What the mathematics needs for a sequence: no padding, no hidden pairs and no recomputation. The
 * keys are `attention`, and the names that the compiler gives to products.
 */
export function neededMacs(
  shape: Shape,
  outline: Outline,
  logits: LogitRows,
): Record<string, number> {
  const { dim, heads, kvHeads, headDim, layers, attention, core, patchWidth = 0 } = shape;
  const seen = visibilityOf(shape, outline);
  const [queries, keys] = [seen.queries.length, seen.keys.length];
  const pairsOf = new Map([...new Set(seen.heads)].map((head) => [head, head.pairs]));
  const pairs = seen.heads.reduce((sum, head) => sum + (pairsOf.get(head) as number), 0);
  const rows = queries > 0 ? heads * queries + kvHeads * keys : 0;
  const attending = {
    softmax: (core?.backward ? 6 : 2) * pairs * headDim,
    linear: rows * headDim * (headDim + 1),
    'low-rank': 2 * rows * headDim * (attention.rank ?? 0),
  }[attention.form];
  const scored = logits === 'last' ? Math.min(1, queries) : queries;
  const projections = Object.entries(layerWeights(shape)).map(([name, weights]) => [
    name,
    layers * queries * weights,
  ]);
  return {
    ...Object.fromEntries(projections),
    attention: layers * attending,
    'token head': scored * weightCounts(shape).head,
    // The class token has no patch.
    'patch projection': Math.max(0, queries - 1) * patchWidth * dim,
  };
}

export const macsOf = (shape: Shape, outline: Outline, logits: LogitRows): number =>
  sumOf(neededMacs(shape, outline, logits));

export function performanceOf(
  { shape, engines, rows, cols, clockMHz }: Design,
  tasks: readonly Task[],
  { cycles, decodeCycles, bytesRead, bytesWritten }: Traffic,
): Performance {
  const all = tasks.flatMap(({ batch, logits }) => batch.map((outline) => ({ outline, logits })));
  const macs = all.reduce((sum, { outline, logits }) => sum + macsOf(shape, outline, logits), 0);
  const seconds = cycles / (clockMHz * 1e6);
  return {
    cycles,
    decodeCycles,
    milliseconds: seconds * 1e3,
    sequencesPerSecond: all.filter(({ outline }) => !outline.past).length / seconds,
    tops: (2 * macs) / seconds / 1e12,
    macs,
    utilisation: macs / (cycles * engines * rows * cols),
    bytesRead,
    bytesWritten,
  };
}
