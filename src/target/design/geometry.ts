/** How a network's tensors are cut into columns and shared among the engines. */
import type { Shape } from '../../ir/network.js';

export interface ArraySize {
  readonly engines: number;
  readonly rows: number;
  readonly cols: number;
}

/** One tensor's values across the engines. */
export interface Spread {
  /** Columns in each engine. */
  readonly columns: number;
  /** Blocks that a product sums over when this is its input. */
  readonly depth: number;
  /** The tensor's own column for a lane, or -1 for padding. */
  indexOf(engine: number, column: number, lane: number): number;
}

/** Blocks are dealt to the engines in turn. */
export function denseSpread(width: number, { engines, rows }: ArraySize): Spread {
  const depth = Math.ceil(width / rows);
  return {
    columns: Math.ceil(depth / engines),
    depth,
    indexOf(engine: number, column: number, lane: number): number {
      const index = (column * engines + engine) * rows + lane;
      return index < width ? index : -1;
    },
  };
}

/** Which of the model's heads each engine has in each of its places; -1 is padding. */
export interface HeadDeal {
  readonly local: number;
  headOf(engine: number, place: number): number;
}

/**
 * Query heads are dealt in bundles that share one copy of K and V. A bundle is a whole group unless
 * smaller ones leave the engines less to do; a backward pass sums over a group, so it needs them
 * whole.
 */
function dealHeads(shape: Shape, engines: number): { queries: HeadDeal; keys: HeadDeal } {
  const group = shape.heads / shape.kvHeads;
  const bundlesOf = (size: number): number =>
    Math.ceil((shape.kvHeads * Math.ceil(group / size)) / engines);
  const work = (size: number): number => bundlesOf(size) * (size + (shape.core ? 0 : 1));
  const sizes = Array.from({ length: shape.core?.backward ? 1 : group }, (_, less) => group - less);
  const size = sizes.reduce((best, other) => (work(other) < work(best) ? other : best));

  const perGroup = Math.ceil(group / size);
  const keyHeadOf = (engine: number, place: number): number => {
    const head = Math.floor((place * engines + engine) / perGroup);
    return head < shape.kvHeads ? head : -1;
  };
  const queryHeadOf = (engine: number, place: number): number => {
    const bundle = Math.floor(place / size);
    const keyHead = keyHeadOf(engine, bundle);
    const member = ((bundle * engines + engine) % perGroup) * size + (place % size);
    return keyHead >= 0 && member < group ? keyHead * group + member : -1;
  };
  return {
    queries: { local: bundlesOf(size) * size, headOf: queryHeadOf },
    keys: { local: bundlesOf(size), headOf: keyHeadOf },
  };
}

/** Each head is padded to whole blocks. With `paired`, RoPE's two halves are interleaved. */
export function headSpread(
  { local, headOf }: HeadDeal,
  headDim: number,
  { engines, rows }: ArraySize,
  paired = false,
): Spread {
  const headBlocks = Math.ceil(headDim / rows);
  const columns = local * headBlocks;
  return {
    columns,
    depth: columns * engines,
    indexOf(engine: number, column: number, lane: number): number {
      const head = headOf(engine, Math.floor(column / headBlocks));
      const within = (column % headBlocks) * rows + lane;
      if (head < 0 || within >= headDim) return -1;
      return head * headDim + (paired ? (within >> 1) + ((within & 1) * headDim) / 2 : within);
    },
  };
}

export interface Geometry {
  readonly hidden: Spread;
  readonly queries: Spread;
  readonly keys: Spread;
  readonly values: Spread;
  readonly context: Spread;
  /** One head's width, the same in every engine. */
  readonly oneHead: Spread;
  readonly ffn: Spread;
  readonly patches: Spread;
  readonly labels: Spread;
  readonly queryHeads: HeadDeal;
  readonly keyHeads: HeadDeal;
  /** Of an engine's query heads, this many in a row share K and V. */
  readonly group: number;
  readonly headBlocks: number;
  /** A panel is the weights of one step: `rows` by the greater of `rows` and `cols`. */
  readonly panelSquares: number;
  /** The keys of one panel of scores. */
  readonly pageKeys: number;
  /** Times that tokens go through the array for one panel. */
  readonly panelPasses: number;
  /** Heads of V that are computed together, so that they fill the array's columns. */
  readonly valueHeads: number;
  /** The same for the columns of an FFN's gate. */
  readonly gateColumns: number;
  /** Where tensors start in the block buffer. Probabilities take the columns before `hidden`. */
  readonly blockBuffer: Readonly<Record<'hidden' | 'query' | 'context' | 'ffn' | 'end', number>>;
  /** The same for the wide buffer. A page of an attend takes the columns before `residual`. */
  readonly wideBuffer: Readonly<Record<'residual' | 'rotations' | 'scratch' | 'end', number>>;
}

/** Outputs of the token head. A centred one has the mean of its rows as one more. */
export const headWidth = ({ tokenLabels = 0, language }: Shape): number =>
  tokenLabels + (language?.centred ? 1 : 0);

export function deriveGeometry(shape: Shape, size: ArraySize): Geometry {
  const { attention, block, core, headDim } = shape;
  const deal = dealHeads(shape, size.engines);
  const hidden = denseSpread(core ? 0 : shape.dim, size);
  const queries = headSpread(deal.queries, headDim, size, attention.rotary);
  const ffn = denseSpread(block?.ffn ?? 0, size);
  const patches = denseSpread(shape.patchWidth ?? 0, size);
  const headBlocks = Math.ceil(headDim / size.rows);
  const panelSquares = Math.max(1, size.cols / size.rows);
  const valueHeads = Math.min(deal.keys.local, Math.max(1, Math.floor(panelSquares / headBlocks)));
  const gateColumns = block?.gated ? Math.min(ffn.columns, Math.max(4, panelSquares)) : 0;

  // Q with the context, the FFN's inner layer and the patches are never alive together.
  const hiddenStart = 2 * panelSquares;
  const shared = hiddenStart + hidden.columns;
  const coreColumns = core?.backward ? 2 * headBlocks : queries.columns;
  const attentionColumns = core ? coreColumns : 2 * queries.columns;

  const residual = attention.form === 'linear' || core?.backward ? panelSquares : 0;
  const rotations = residual + (block ? hidden.columns : 0);
  const scratch = rotations + (attention.rotary ? headBlocks : 0);
  const scratchColumns = Math.max(
    !core && headBlocks > 1 ? valueHeads * headBlocks : 0,
    attention.form === 'softmax' ? 0 : headBlocks,
    core?.backward ? 2 * headBlocks : 0,
    gateColumns,
  );
  return {
    hidden,
    queries,
    keys: headSpread(deal.keys, headDim, size, attention.rotary),
    values: headSpread(deal.keys, headDim, size),
    context: headSpread(deal.queries, headDim, size),
    oneHead: headSpread({ local: 1, headOf: () => 0 }, headDim, size),
    ffn,
    patches,
    labels: denseSpread(headWidth(shape), size),
    queryHeads: deal.queries,
    keyHeads: deal.keys,
    group: deal.queries.local / deal.keys.local,
    headBlocks,
    panelSquares,
    pageKeys: panelSquares * size.rows,
    panelPasses: Math.max(1, size.rows / size.cols),
    valueHeads,
    gateColumns,
    blockBuffer: {
      hidden: hiddenStart,
      query: shared,
      context: shared + queries.columns,
      ffn: shared,
      end: shared + Math.max(attentionColumns, ffn.columns, patches.columns),
    },
    wideBuffer: { residual, rotations, scratch, end: scratch + scratchColumns },
  };
}
