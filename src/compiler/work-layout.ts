/** Where tensors lie in an engine's work memory. Every engine has the same layout. */

import { type Graph, inputOf, type Node, nodesOf } from '../ir/graph.js';
import { mostKeys } from '../ir/shape.js';
import { type Sizing, summaryRows } from '../target/design/design.js';
import { squareLines, WIDE_LINES } from '../target/isa/memory.js';
import { pack } from './passes/allocate.js';
import { shard } from './passes/shard.js';
import { type Loop, spillsOf } from './passes/tile.js';

/** Addresses and strides count lines. A tensor that the design does not have has no columns. */
export interface Region {
  readonly address: number;
  readonly stride: number;
  readonly columns: number;
}

export interface KeyValueRegions {
  readonly keys: Region;
  readonly values: Region;
}

/** A transposed tensor is weights for a sum over its tokens: blocks run along those. */
export interface BackwardRegions {
  readonly gradients: Region;
  readonly gradientsTransposed: Region;
  readonly queriesTransposed: Region;
  readonly keysTransposed: Region;
  readonly queryGradient: Region;
  readonly keyGradient: Region;
  readonly valueGradient: Region;
}

/** Where a tensor with a row for each token lies, and in what form. */
export interface Home {
  readonly region: Region;
  readonly form: 'wide' | 'blocks';
}

export interface WorkLayout {
  /** The graph's inputs and outputs, and the tensors that pass from one loop to another. */
  readonly homes: ReadonlyMap<Node, Home>;
  homeOf(tensor: Node): Home;
  /** Input that feeds only the array: bare attention's tokens, a core's queries, or patches. */
  readonly blockInput: Region;
  /** The residual stream's start, or a core's output gradient. */
  readonly wideInput: Region;
  /** RoPE's cosines and sines. */
  readonly rotations: Region;
  /** Linear attention's queries, and then its keys. */
  readonly identity: Region;
  /** Low-rank attention's `e` and `f`: for each tile of ranks, a column for each square of keys. */
  readonly mixers: KeyValueRegions;
  readonly output: Region;
  readonly tokenLogits: Region;
  /** For each layer and each of an engine's heads, a column for each square of keys. */
  readonly attentions: readonly (readonly Region[])[];
  keyValues(layer: number): KeyValueRegions;
  /** Squares that those have room for. */
  readonly keySquares: number;
  /** What linear and low-rank attention make of K and V. */
  readonly summary: KeyValueRegions;
  /** Scalars: L for each head, or in a backward pass, -L and then -D. */
  readonly statistics: Region;
  readonly backward: BackwardRegions;
  /** The accelerator writes nothing past these. A launch's masks follow them. */
  readonly lines: number;
}

/** A causal model's K and V stay for later tiles and launches; otherwise layers take turns. */
function keyValueSets({ attention, layers }: Graph['shape'], loops: readonly Loop[]): number {
  // A loop that awaits one layer's keys also writes the next layer's.
  const inUse = loops.some(({ awaited }) => awaited) ? 2 : 1;
  return attention.causal ? layers : Math.min(layers, inUse);
}

export function layOutWork(sizing: Sizing, graph: Graph, loops: readonly Loop[]): WorkLayout {
  const { shape, geometry, rows, tokenTile } = sizing;
  const { outputs } = graph;
  const { attention, core } = shape;
  const { context, queryHeads, keyHeads, headBlocks } = geometry;
  const spreadOf = shard(sizing, graph);
  const tokens = Math.max(shape.tokens, tokenTile);
  const squaresOf = (count: number): number => Math.ceil(count / rows);
  const keys = mostKeys(shape);

  let lines = 0;
  const take = (columns: number, stride: number, needed: unknown): Region => {
    const region = { address: lines, stride, columns: needed ? columns : 0 };
    lines += region.columns * stride;
    return region;
  };
  const wide = (columns: number, needed: unknown, count = tokens): Region =>
    take(columns, count * WIDE_LINES, needed);
  const blocks = (columns: number, squares: number, needed: unknown): Region =>
    take(columns, squares * squareLines(rows), needed);

  // Each sequence starts a new square of keys. Room for a tile of one-token sequences is cheap,
  // unless every layer has its own.
  const sets = keyValueSets(shape, loops);
  const keySquares = Math.max(squaresOf(keys), sets > 2 ? 2 * squaresOf(tokenTile) : tokenTile);
  const keyColumns = keyHeads.local * headBlocks;
  const keyValues = Array.from({ length: sets }, () => ({
    keys: blocks(keyColumns, keySquares, true),
    values: blocks(keyColumns, keySquares, true),
  }));

  const [linear, lowRank] = [attention.form === 'linear', attention.form === 'low-rank'];
  const backward = core?.backward ?? false;
  const squares = squaresOf(tokens);
  const summarySquares = squaresOf(summaryRows(shape));
  const mixer = (): Region => wide(squaresOf(keys), lowRank, attention.rank ?? 0);

  const homes = new Map<Node, Home>();
  function house(tensor: Node | undefined, form: Home['form'] = 'wide'): Region {
    const columns = tensor ? spreadOf(tensor).columns : 0;
    const region = form === 'wide' ? wide(columns, true) : blocks(columns, squares, true);
    if (tensor) homes.set(tensor, { region, form });
    return region;
  }

  /** A loop loads at its start, so it may store another tensor over one that it is the last to load. */
  function houseSpills(): void {
    const lifetimes = spillsOf(graph, loops).map((tensor) => ({
      tensor,
      size: spreadOf(tensor).columns,
      first: loops.findIndex(({ kernels }) => kernels.some(({ result }) => result === tensor)) + 1,
      last: loops.findLastIndex(({ loads }) => loads.includes(tensor)),
    }));
    const placed = [...pack(lifetimes)];
    const all = wide(Math.max(0, ...placed.map(([{ size }, offset]) => offset + size)), true);
    for (const [{ tensor, size: columns }, offset] of placed) {
      const region = { ...all, address: all.address + offset * all.stride, columns };
      homes.set(tensor, { region, form: 'wide' });
    }
  }

  // An input that only the array reads is rounded by the host, to a quarter of the size.
  const hidden = inputOf(graph, 'hidden') as Node;
  const isWide = loops.some(({ forms }) =>
    [...(forms.get(hidden) ?? [])].some((form) => form !== 'blocks'),
  );
  const output = house(outputs.hidden);
  const inputs = {
    blockInput: house(isWide ? inputOf(graph, 'patches') : hidden, 'blocks'),
    wideInput: isWide ? house(hidden) : wide(context.columns, backward),
    rotations: house(nodesOf(graph, 'rotations')[0]),
    identity: blocks(headBlocks, summarySquares, linear),
    mixers: { keys: mixer(), values: mixer() },
  };
  houseSpills();
  return {
    homes,
    homeOf: (tensor) => homes.get(tensor) as Home,
    ...inputs,
    output,
    tokenLogits: house(outputs.tokenLogits),
    attentions: Array.from({ length: attention.threePass ? shape.layers : 0 }, () =>
      Array.from({ length: queryHeads.local }, () => wide(squaresOf(keys), true)),
    ),
    keyValues: (layer) => keyValues[layer % sets],
    keySquares,
    summary: {
      keys: blocks(keyColumns, summarySquares, lowRank),
      values: blocks(keyColumns, summarySquares, linear || lowRank),
    },
    statistics: backward
      ? blocks(2 * queryHeads.local, squares, true)
      : blocks(keyHeads.local, summarySquares, linear),
    backward: {
      gradients: blocks(context.columns, squares, backward),
      gradientsTransposed: blocks(context.columns, squares, backward),
      queriesTransposed: blocks(context.columns, squares, backward),
      keysTransposed: blocks(keyColumns, keySquares, backward),
      queryGradient: wide(context.columns, backward),
      keyGradient: wide(keyColumns, backward, keys),
      valueGradient: wide(keyColumns, backward, keys),
    },
    lines,
  };
}
