/** What a count of cycles means for a given batch. */

import type { AttentionNode, Graph, LinearNode, Node } from '../../ir/graph.js';
import type { LogitRows, Outline } from '../../ir/sequence.js';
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

/** What the mathematics needs for a sequence: no padding, no hidden pairs and no recomputation. */
export function neededMacs(graph: Graph, outline: Outline, logits: LogitRows): [Node, number][] {
  const seen = visibilityOf(graph.shape, outline);
  const [queries, keys] = [seen.queries.length, seen.keys.length];
  const pairsOf = new Map([...new Set(seen.heads)].map((head) => [head, head.pairs]));
  const pairs = seen.heads.reduce((sum, head) => sum + (pairsOf.get(head) as number), 0);

  function ofAttention({ heads, kvHeads, headDim, attention, backward }: AttentionNode): number {
    const rows = queries > 0 ? heads * queries + kvHeads * keys : 0;
    return {
      softmax: (backward ? 6 : 2) * pairs * headDim,
      linear: rows * headDim * (headDim + 1),
      'low-rank': 2 * rows * headDim * (attention.rank ?? 0),
    }[attention.form];
  }

  function rowsThrough(node: LinearNode): number {
    const [source] = node.inputs;
    // The class token has no patch.
    if (source.op === 'input' && source.tensor === 'patches') return Math.max(0, queries - 1);
    const lastOnly = node === graph.outputs.tokenLogits && logits === 'last';
    return lastOnly ? Math.min(1, queries) : queries;
  }

  return graph.nodes.flatMap((node): [Node, number][] => {
    if (node.op === 'attention') return [[node, ofAttention(node)]];
    return node.op === 'linear'
      ? [[node, rowsThrough(node) * node.weights.inputs * node.width]]
      : [];
  });
}

export const macsOf = (graph: Graph, outline: Outline, logits: LogitRows): number =>
  neededMacs(graph, outline, logits).reduce((sum, [, macs]) => sum + macs, 0);

export function performanceOf(
  { graph, engines, rows, cols, clockMHz }: Design,
  tasks: readonly Task[],
  { cycles, decodeCycles, bytesRead, bytesWritten }: Traffic,
): Performance {
  const all = tasks.flatMap(({ batch, logits }) => batch.map((outline) => ({ outline, logits })));
  const macs = all.reduce((sum, { outline, logits }) => sum + macsOf(graph, outline, logits), 0);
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
