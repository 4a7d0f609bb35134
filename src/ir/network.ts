/** What every model family is reduced to. Later stages never see a checkpoint's own names. */

export const ACTIVATION_NAMES = ['relu', 'gelu', 'gelu-tanh', 'silu'] as const;
export type Activation = (typeof ACTIVATION_NAMES)[number];

export interface AttentionShape {
  readonly form: 'softmax' | 'linear' | 'low-rank';
  /** Rows that low-rank attention mixes the keys into. */
  readonly rank?: number;
  readonly causal: boolean;
  /** For each head, w: query i sees key j only if |i - j| < w. */
  readonly windows?: readonly number[];
  /** Tokens along each side of one entry of a sequence's `layout`. */
  readonly sparseBlock?: number;
  /** The softmax takes three passes, and gives its probabilities too. */
  readonly threePass: boolean;
}

export const PLAIN_ATTENTION: AttentionShape = {
  form: 'softmax',
  causal: false,
  threePass: false,
};

/** Whether any query may be kept from an unmasked key. */
export const hidesKeys = ({ causal, windows, sparseBlock }: AttentionShape): boolean =>
  causal || windows !== undefined || sparseBlock !== undefined;

/** Whether heads may differ in the keys that they see. */
export const masksByHead = ({ windows, sparseBlock }: AttentionShape): boolean =>
  sparseBlock !== undefined || new Set(windows).size > 1;

/** What a graph takes and gives, which is all that a host needs to know to plan its launches. */
export interface Shape {
  readonly dim: number;
  readonly heads: number;
  /** Consecutive query heads share one of these. */
  readonly kvHeads: number;
  readonly headDim: number;
  /** The longest sequence. */
  readonly tokens: number;
  readonly layers: number;
  readonly attention: AttentionShape;
  /** Present where Q, K and V are given, so that there are no projections either. */
  readonly core?: { readonly keys: number; readonly backward: boolean };
  /** RoPE's, where the model has it. */
  readonly frequencies?: readonly number[];
  /** Values in one flattened image patch. */
  readonly patchWidth?: number;
  /** Outputs of a head that takes every token: its labels, or the vocabulary. */
  readonly tokenLabels?: number;
  /** Present where that head predicts the next token. */
  readonly language?: {
    /** Its rows have a large common part, which has to be taken out before they are rounded. */
    readonly centred: boolean;
  };
}

export const mostKeys = ({ core, tokens }: Shape): number => core?.keys ?? tokens;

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

/** One sequence on its way into a network. Masked rows may hold anything, NaN included. */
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
  /** [positions, dim]. */
  readonly outputGradient?: Float32Array;
}

/** What a network makes of one sequence. Masked rows are zero. */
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

/** Any way to compute a network. A sequence with a `past` continues the one given last. */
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
