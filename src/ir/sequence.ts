/** What goes into a model and what comes out, one sequence at a time. */

/** Which blocks of queries see which blocks of keys. */
export interface SparseLayout {
  readonly queryBlocks: number;
  readonly keyBlocks: number;
  /** [query blocks, key blocks] of 0 and 1: one for all heads, or one for each. */
  readonly grids: readonly Uint8Array[];
}

/** All of a sequence that the accelerator's timing depends on. */
export interface Outline {
  /** One entry for each position: 1 keeps the token, 0 masks it. */
  readonly keep: Uint8Array;
  /** The same for a core's keys. */
  readonly keyKeep?: Uint8Array;
  /** The same for the earlier positions that this sequence continues. */
  readonly past?: Uint8Array;
  readonly layout?: SparseLayout;
}

/** One sequence on its way into a model. Masked rows may hold anything, NaN included. */
export interface Sequence extends Outline {
  /** [positions, dim]. For a core these are the queries, with their heads side by side. */
  readonly hidden: Float32Array;
  /** [positions, patchWidth]; the class token's row is zero. */
  readonly patches?: Float32Array;
  /** What RoPE takes as each token's position. */
  readonly positions?: Int32Array;
  /** A core's, each [key positions, kvHeads * headDim]. */
  readonly keys?: Float32Array;
  readonly values?: Float32Array;
  /** The keys as the driver centres them for the gradient of Q. */
  readonly gradientKeys?: Float32Array;
  /** [positions, dim]. */
  readonly outputGradient?: Float32Array;
}

/** What a model makes of one sequence. Masked rows are zero. */
export interface SequenceResult {
  /** [positions, dim]. */
  readonly hidden: Float32Array;
  /** [positions, tokenLabels], or only the last unmasked token's row. */
  readonly tokenLogits?: Float32Array;
  /** [layers, heads, positions, key positions]. */
  readonly attentions?: Float32Array;
  /** Shaped as the sequence's queries, keys and values. */
  readonly queryGradient?: Float32Array;
  readonly keyGradient?: Float32Array;
  readonly valueGradient?: Float32Array;
}

/** Which tokens go through the token head. */
export type LogitRows = 'all' | 'last';

/** Any way to compute a model. A sequence with a `past` continues the one given last. */
export type Machine = (batch: readonly Sequence[], logits: LogitRows) => SequenceResult[];

export const allKept = (length: number): Uint8Array => new Uint8Array(length).fill(1);

/** The positions that a mask keeps, counted from `first`. */
export function keptPositions(keep: Uint8Array, first = 0): Int32Array {
  return Int32Array.from(keep.keys(), (index) => first + index).filter((_, index) => keep[index]);
}

export const countKept = (keep: Uint8Array): number => keep.reduce((sum, kept) => sum + kept, 0);

/** The unmasked tokens of a batch. */
export const countTokens = (batch: readonly Outline[]): number =>
  batch.reduce((sum, { keep }) => sum + countKept(keep), 0);
