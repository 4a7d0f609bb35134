/** What a kind of checkpoint has to say for itself. Each family is one file beside this one. */
import type { Graph } from '../../ir/graph.js';
import type { AttentionShape } from '../../ir/shape.js';
import type { Inherited } from '../attention-shape.js';
import type { Config } from '../checkpoint/config.js';
import type { Repository } from '../repository.js';
import type { CheckpointSpec } from '../spec/spec.js';
import type { Weights } from '../weights.js';
import type { Embedding, ImageGeometry, Summary } from '../workload.js';

export type Head = Exclude<CheckpointSpec['head'], 'auto'>;

/** What the spec keeps of a checkpoint. */
export interface Request {
  readonly layers: number;
  readonly tokens: number;
  readonly head: Head;
  /** The spec's form of attention, on top of what the checkpoint itself says. */
  attention(heads: number, inherited?: Inherited): AttentionShape;
}

export type Input =
  | { readonly kind: 'text'; readonly mostTokens: number }
  | { readonly kind: 'image'; readonly geometry: ImageGeometry };

/** One checkpoint, as its config.json describes it. */
export interface Architecture {
  readonly layers: number;
  readonly input: Input;
  readonly isDecoder?: boolean;
  /** It only names the tensors that it wants, so it serves without a file of weights too. */
  graph(weights: Weights, request: Request): Graph;
  /** `files` hold the tokenizer, or the settings for preparing images. */
  embedding(weights: Weights, files: Repository): Embedding;
  /** The head `classify`, which the host computes. */
  classifier?(weights: Weights): Summary;
}

export interface Family {
  /** What a model with a head puts before the names of its body's tensors. */
  readonly prefix: string;
  /** Other spellings of tensors' names, each with what to put in its place. */
  readonly respellings?: readonly (readonly [RegExp, string])[];
  /** Tensors that no answer depends on: buffers, and heads for pre-training. */
  readonly spare: RegExp;
  /** Reads every key that changes the mathematics, or refuses it. */
  read(config: Config): Architecture;
}
