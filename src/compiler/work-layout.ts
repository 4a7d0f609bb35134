/** Where tensors lie in an engine's work memory. Every engine has the same layout. */

import { mostKeys } from '../ir/network.js';
import { type Design, summaryRows } from '../target/design/design.js';
import { squareLines, WIDE_LINES } from '../target/isa/memory.js';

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

export interface WorkLayout {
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
  readonly headInput: Region;
  readonly tokenLogits: Region;
  /** For each layer and each of an engine's heads, a column for each square of keys. */
  readonly attentions: readonly (readonly Region[])[];
  /** The residual stream between layers, where the program goes by layer. */
  readonly spill: Region;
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

/** Whether attention has to wait for the K and V of later tiles. */
export const goesByLayer = ({ shape, tokenTile }: Design): boolean =>
  shape.attention.form !== 'softmax' || (shape.tokens > tokenTile && !shape.attention.causal);

/** A causal model's K and V stay for later tiles and launches; otherwise layers take turns. */
function keyValueSets(design: Design): number {
  const { attention, layers } = design.shape;
  return attention.causal ? layers : Math.min(layers, goesByLayer(design) ? 2 : 1);
}

export function layOutWork(design: Design): WorkLayout {
  const { shape, geometry, rows, tokenTile } = design;
  const { attention, block, core } = shape;
  const { hidden, queries, context, queryHeads, keyHeads, headBlocks } = geometry;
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
  const sets = keyValueSets(design);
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
  const arrayInput = core ? queries : block ? geometry.patches : hidden;
  const rowColumns = core ? context.columns : hidden.columns;
  const mixer = (): Region => wide(squaresOf(keys), lowRank, attention.rank ?? 0);
  const output = wide(rowColumns, true);
  return {
    blockInput: blocks(arrayInput.columns, squares, true),
    wideInput: wide(rowColumns, block || backward),
    rotations: wide(headBlocks, attention.rotary),
    identity: blocks(headBlocks, summarySquares, linear),
    mixers: { keys: mixer(), values: mixer() },
    output,
    headInput: shape.language ? wide(hidden.columns, true) : output,
    tokenLogits: wide(geometry.labels.columns, true),
    attentions: Array.from({ length: attention.threePass ? shape.layers : 0 }, () =>
      Array.from({ length: queryHeads.local }, () => wide(squaresOf(keys), true)),
    ),
    spill: wide(hidden.columns, block && goesByLayer(design)),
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
