/** Finds each part of a workload among a checkpoint's tensors. */
import type { Layer, Linear, Network, Norm, Shape } from '../../ir/network.js';
import type { Repository } from '../repository.js';
import {
  linear,
  norm,
  outputsOf,
  rowsOf,
  transposedLinear,
  type Weights,
  zeros,
} from '../weights.js';
import type { Embedding, ImageGeometry, Summary, Table, VectorStep } from '../workload.js';
import type { Config } from './config.js';

const PATCH_PROJECTION = 'embeddings.patch_embeddings.projection';

const normOf = (weights: Weights, { family, dim }: Config, name: string): Norm =>
  norm(weights, name, dim, !family.rmsNorm);

function layerOf(weights: Weights, config: Config, index: number): Layer {
  const { family, dim, heads, kvHeads, headDim, ffn, biased } = config;
  const names = family.layer;
  const at = `${names.stack}.${index}.`;
  const matrix = (name: string, outputs: number, inputs: number, hasBias: boolean): Linear =>
    family.transposed
      ? transposedLinear(weights, at + name, outputs, inputs)
      : linear(weights, at + name, outputs, inputs, hasBias);

  const [queryWidth, keyWidth] = [heads * headDim, kvHeads * headDim];
  const fused = names.query === names.key && matrix(names.query, 3 * dim, dim, biased.qkv);
  const [query, key, value] = [names.query, names.key, names.value].map((name, third) =>
    fused
      ? outputsOf(fused, third * dim, dim)
      : matrix(name, third === 0 ? queryWidth : keyWidth, dim, biased.qkv),
  );
  return {
    query: outputsOf(query, 0, queryWidth, config.decoder?.scoreGain(index)),
    key,
    value,
    output: matrix(names.output, dim, queryWidth, biased.output),
    block: {
      attentionNorm: normOf(weights, config, at + names.attentionNorm),
      gate: names.gate ? matrix(names.gate, ffn, dim, biased.ffn) : undefined,
      up: matrix(names.up, ffn, dim, biased.ffn),
      down: matrix(names.down, dim, ffn, biased.ffn),
      ffnNorm: normOf(weights, config, at + names.ffnNorm),
    },
  };
}

function tokenHead(weights: Weights, { family, decoder, dim }: Config, labels: number): Linear {
  if (!decoder) return linear(weights, 'classifier', labels, dim);
  return linear(
    weights,
    decoder.tied ? `${family.embeddings?.words}` : 'lm_head',
    labels,
    dim,
    false,
  );
}

/** A convolution whose stride is its size is a matrix product on flattened patches. */
function patchProjection(weights: Weights, dim: number, geometry: ImageGeometry): Linear {
  const { channels, patchHeight, patchWidth } = geometry;
  const inputs = channels * patchHeight * patchWidth;
  const kernel = weights.tensor(`${PATCH_PROJECTION}.weight`, [
    dim,
    channels,
    patchHeight,
    patchWidth,
  ]);
  return { inputs, outputs: dim, weight: rowsOf(kernel, dim, inputs), bias: zeros(dim) };
}

export function assembleNetwork(weights: Weights, config: Config, shape: Shape): Network {
  const { family, input, dim } = config;
  const { tokenLabels } = shape;
  return {
    shape,
    patchProjection:
      input.kind === 'image' ? patchProjection(weights, dim, input.geometry) : undefined,
    inputNorm: family.inputNorm ? normOf(weights, config, family.inputNorm) : undefined,
    layers: Array.from({ length: shape.layers }, (_, i) => layerOf(weights, config, i)),
    finalNorm: family.finalNorm ? normOf(weights, config, family.finalNorm) : undefined,
    tokenHead: tokenLabels ? tokenHead(weights, config, tokenLabels) : undefined,
    frequencies: config.decoder?.frequencies,
  };
}

/** `inputFiles` holds the tokenizer, or the settings for preparing images. */
export function assembleEmbedding(
  weights: Weights,
  { family, input, dim }: Config,
  { tokens }: Shape,
  inputFiles: Repository,
): Embedding {
  if (input.kind === 'image') {
    const read = weights.tensor('embeddings.position_embeddings', [1, tokens, dim]);
    return {
      kind: 'image',
      geometry: input.geometry,
      classToken: weights.tensor('embeddings.cls_token', [1, 1, dim]),
      positions: { entries: tokens, read },
      patchBias: weights.tensor(`${PATCH_PROJECTION}.bias`, [dim]),
      processorFiles: inputFiles,
    };
  }
  const table = (name: string, entries: number): Table => ({
    entries,
    read: weights.tensor(`${name}.weight`, [entries, dim]),
  });
  const { words = '', positions } = family.embeddings ?? {};
  return {
    kind: 'text',
    words: table(words, input.vocabulary),
    positions: positions ? table(positions, input.positions) : undefined,
    tokenTypes: input.tokenTypes
      ? table('embeddings.token_type_embeddings', input.tokenTypes)
      : undefined,
    typesAreWords: family.typesAreWords,
    mostPositions: input.positions,
    paddingId: input.paddingId,
    tokenizerFiles: inputFiles,
  };
}

export function assembleClassifier(weights: Weights, { family, dim, labels }: Config): Summary {
  const steps: VectorStep[] = [];
  if (family.preClassifier) {
    const { name, activation } = family.preClassifier;
    steps.push({ kind: 'dense', linear: linear(weights, name, dim, dim), activation });
  }
  const last = linear(weights, `${family.classifier}`, labels.length, dim);
  steps.push({ kind: 'dense', linear: last, activation: 'none' });
  return { poolings: ['cls'], steps };
}
