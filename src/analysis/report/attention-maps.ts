/** One sequence's attention probabilities, from the float reference, pooled to a size for a page. */

import type { AttentionNode } from '../../ir/graph.js';
import type { Listener } from '../../ir/reference/attention.js';
import { countKept, keptPositions } from '../../ir/sequence.js';
import type { Problem } from '../../runtime/problem.js';
import { loadDetokenizer } from '../../runtime/processing/tokenizer.js';

const MOST = { layers: 12, heads: 16, cellsOfMean: 128, cellsOfHead: 64, labels: 48 };

/** Queries down, keys across. A cell is the mean of the probabilities that it covers. */
export class Grid {
  readonly height: number;
  readonly width: number;
  private readonly sums: Float64Array;
  private readonly counts: Uint32Array;

  constructor(
    readonly queries: number,
    readonly keys: number,
    mostCells: number,
  ) {
    this.height = Math.min(queries, mostCells);
    this.width = Math.min(keys, mostCells);
    this.sums = new Float64Array(this.height * this.width);
    this.counts = new Uint32Array(this.sums.length);
  }

  add(query: number, shares: Float64Array): void {
    const row = Math.floor((query * this.height) / this.queries) * this.width;
    for (let key = 0; key < shares.length; key++) {
      const cell = row + Math.floor((key * this.width) / this.keys);
      this.sums[cell] += shares[key];
      this.counts[cell]++;
    }
  }

  get cells(): Float64Array {
    return this.sums.map((sum, cell) => sum && sum / this.counts[cell]);
  }
}

export interface LayerMaps {
  /** Over all the heads. */
  readonly mean: Grid;
  readonly heads: ReadonlyMap<number, Grid>;
}

/** Evenly spread, from the first to the last. */
function sample(count: number, most: number): number[] {
  const length = Math.min(count, most);
  return Array.from({ length }, (_, at) => at && Math.round((at * (count - 1)) / (length - 1)));
}

export class AttentionMaps {
  /** The batch's first that has any tokens. */
  readonly sequence: number;
  readonly layers = new Map<number, LayerMaps>();
  /** The text of each unmasked token, if there are few enough to read. */
  labels?: readonly string[];

  constructor(private readonly problem: Problem) {
    this.sequence = problem.batch.sequences.findIndex(({ keep }) => keep.includes(1));
  }

  async label(): Promise<void> {
    const { workload, batch } = this.problem;
    const prompt = batch.prompts?.[this.sequence];
    if (workload.embedding.kind !== 'text' || !prompt) return;
    const positions = [...keptPositions(prompt.keep)];
    if (positions.length > MOST.labels) return;
    const decode = await loadDetokenizer(workload.embedding.tokenizerFiles);
    this.labels = positions.map((at) => decode?.([prompt.ids[at]]) ?? `#${prompt.ids[at]}`);
  }

  listener({ layer = 0 }: AttentionNode, sequence: number): Listener | undefined {
    const { design, batch } = this.problem;
    const { layers, heads } = design.shape;
    if (sequence !== this.sequence || !sample(layers, MOST.layers).includes(layer))
      return undefined;
    const queries = countKept(batch.sequences[sequence].keep);
    const open = (keys: number): LayerMaps => ({
      mean: new Grid(queries, keys, MOST.cellsOfMean),
      heads: new Map(
        sample(heads, MOST.heads).map((head) => [head, new Grid(queries, keys, MOST.cellsOfHead)]),
      ),
    });
    return (head, query, shares) => {
      const maps = this.layers.get(layer) ?? open(shares.length);
      this.layers.set(layer, maps);
      maps.mean.add(query, shares);
      maps.heads.get(head)?.add(query, shares);
    };
  }
}
