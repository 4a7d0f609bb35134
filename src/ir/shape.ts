/** A model's sizes and its form of attention, apart from its graph and its weights. */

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
