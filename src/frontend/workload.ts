/** A network together with the steps that the host runs before and after it. */

import type { Linear, Network } from '../ir/network.js';
import type { ReadElements } from '../support/files/tensor.js';
import type { Repository } from './repository.js';

/** A look-up table of `dim` values for each entry. */
export interface Table {
  readonly entries: number;
  readonly read: ReadElements;
}

/** Inputs are already hidden states, or a core's Q, K and V. */
export interface NoEmbedding {
  readonly kind: 'hidden' | 'core';
}

export interface TextEmbedding {
  readonly kind: 'text';
  readonly words: Table;
  /** Absent under RoPE. */
  readonly positions?: Table;
  readonly mostPositions: number;
  readonly tokenTypes?: Table;
  /** Token types, where the input has any, are looked up in `words`, as GPT-2's are. */
  readonly typesAreWords?: boolean;
  /** Set where positions count on from this token id and skip such tokens, as RoBERTa's do. */
  readonly paddingId?: number;
  readonly tokenizerFiles: Repository;
}

export interface ImageGeometry {
  readonly channels: number;
  readonly height: number;
  readonly width: number;
  readonly patchHeight: number;
  readonly patchWidth: number;
}

export interface ImageEmbedding {
  readonly kind: 'image';
  readonly geometry: ImageGeometry;
  readonly classToken: ReadElements;
  readonly positions: Table;
  readonly patchBias: ReadElements;
  readonly processorFiles: Repository;
}

export type Embedding = NoEmbedding | TextEmbedding | ImageEmbedding;

export type HostActivation = 'none' | 'relu' | 'tanh';

export type PoolingMode =
  'cls' | 'max' | 'mean' | 'mean_sqrt_len_tokens' | 'weightedmean' | 'lasttoken';

export type VectorStep =
  | { readonly kind: 'dense'; readonly linear: Linear; readonly activation: HostActivation }
  | { readonly kind: 'normalise' };

/** Makes one vector of a sequence: the poolings side by side, then each step in turn. */
export interface Summary {
  readonly poolings: readonly PoolingMode[];
  readonly steps: readonly VectorStep[];
}

export interface Workload {
  readonly network: Network;
  readonly embedding: Embedding;
  /** Gives `logits` for a whole sequence or image. */
  readonly classifier?: Summary;
  /** Gives `sentence_embedding`. */
  readonly sentenceEmbedding?: Summary;
  /** The name of each logit, where there is a head. */
  readonly labels?: readonly string[];
  /** The tokens that end a generated text. */
  readonly stopTokens?: readonly number[];
  /** What the user should know only when generating text. */
  readonly generationNotes?: readonly string[];
  /** Things that the user should know, such as tensors that went unused. */
  readonly notes: readonly string[];
}
