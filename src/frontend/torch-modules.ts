/** PyTorch's `MultiheadAttention`, `TransformerEncoder` and bare attention, with its names. */

import {
  type AttentionShape,
  type Layer,
  mostKeys,
  type Network,
  type Shape,
} from '../ir/network.js';
import { InputError } from '../support/errors.js';
import { openTensors } from '../support/files/tensor-files.js';
import { either, show, some } from '../support/wording.js';
import { DEFAULT_TOKENS } from './spec/schema.js';
import type { AttentionSpec, BlockSpec, CoreSpec } from './spec/spec.js';
import {
  linear,
  norm,
  outputsOf,
  rowsOf,
  StoredWeights,
  seededWeights,
  type Weights,
  zeros,
} from './weights.js';
import type { Workload } from './workload.js';

type ModuleSpec = AttentionSpec | BlockSpec | CoreSpec;

export function moduleShape(model: ModuleSpec, attention: AttentionShape): Shape {
  const { heads, tokens = DEFAULT_TOKENS } = model;
  const common = { heads, tokens, layers: 1, attention };
  if (model.kind === 'core') {
    const { headDim, kvHeads = heads, keys = tokens, backward } = model;
    return { ...common, dim: heads * headDim, kvHeads, headDim, core: { keys, backward } };
  }
  const bare = { ...common, dim: model.dim, kvHeads: heads, headDim: model.dim / heads };
  if (model.kind === 'attention') return bare;
  const { layers, ffn, activation, normFirst, normEps, finalNorm } = model;
  const fixed = { gated: false, norm: 'layer', inputNorm: false } as const;
  return { ...bare, layers, block: { ...fixed, ffn, activation, normFirst, normEps, finalNorm } };
}

/** How one state dict differs from another of the same shape. */
interface Naming {
  readonly prefix: string;
  /** False for a module built with `bias=False`. */
  readonly biased: boolean;
  readonly finalNormBiased: boolean;
  /** The dict is of one `TransformerEncoderLayer`, with no `layers.0.` in its names. */
  readonly loneLayer: boolean;
}

function attentionLayer(weights: Weights, at: string, dim: number, biased: boolean): Layer {
  const matrix = weights.tensor(`${at}in_proj_weight`, [3 * dim, dim]);
  const biases = biased ? weights.tensor(`${at}in_proj_bias`, [3 * dim]) : zeros(3 * dim);
  const fused = {
    inputs: dim,
    outputs: 3 * dim,
    weight: rowsOf(matrix, 3 * dim, dim),
    bias: biases,
  };
  const [query, key, value] = [0, 1, 2].map((third) => outputsOf(fused, third * dim, dim));
  const output = linear(weights, `${at}out_proj`, dim, dim, biased);
  return { query, key, value, output };
}

function moduleLayers(shape: Shape, weights: Weights, naming: Naming): Network {
  const { dim, block } = shape;
  const { prefix, biased } = naming;
  if (shape.core) return { shape, layers: [] };
  if (!block) return { shape, layers: [attentionLayer(weights, prefix, dim, biased)] };

  const layers = Array.from({ length: shape.layers }, (_, index): Layer => {
    const at = naming.loneLayer ? prefix : `${prefix}layers.${index}.`;
    return {
      ...attentionLayer(weights, `${at}self_attn.`, dim, biased),
      block: {
        attentionNorm: norm(weights, `${at}norm1`, dim, biased),
        up: linear(weights, `${at}linear1`, block.ffn, dim, biased),
        down: linear(weights, `${at}linear2`, dim, block.ffn, biased),
        ffnNorm: norm(weights, `${at}norm2`, dim, biased),
      },
    };
  });
  if (!block.finalNorm) return { shape, layers };
  return { shape, layers, finalNorm: norm(weights, `${prefix}norm`, dim, naming.finalNormBiased) };
}

/** The result is a function, so that `e` and `f` are read only once their shapes are checked. */
function moduleNetwork(shape: Shape, weights: Weights, naming: Naming): () => Network {
  const network = moduleLayers(shape, weights, naming);
  const { rank } = shape.attention;
  if (!rank) return () => network;
  const [e, f] = ['e', 'f'].map((name) =>
    weights.tensor(naming.prefix + name, [rank, mostKeys(shape)]),
  );
  return () => ({ ...network, mixers: { keys: e(), values: f() } });
}

function detectNaming(model: ModuleSpec, path: string, names: readonly string[]): Naming {
  const prefix = model.prefix.replace(/[^.]$/, '$&.');
  const first = { block: 'self_attn.in_proj_weight', attention: 'in_proj_weight', core: 'e' }[
    model.kind
  ];
  const loneLayer = model.kind === 'block' && model.layers === 1 && names.includes(prefix + first);
  const anchor = model.kind === 'block' && !loneLayer ? `layers.0.${first}` : first;
  if (!names.includes(prefix + anchor)) {
    const prefixes = names
      .filter((name) => name.endsWith(anchor))
      .map((name) => show(name.slice(0, -anchor.length)));
    const wayOut =
      prefixes.length > 0
        ? `set model.prefix to ${either(prefixes.slice(0, 4))}`
        : `save the module's state_dict() in place of ${some(names) || 'nothing'}`;
    throw new InputError(`model.weights: ${path} has no tensor ${prefix}${anchor}; ${wayOut}`);
  }
  const own = names.filter((name) => name.startsWith(prefix));
  if (own.includes(`${prefix}bias_k`)) {
    throw new InputError(
      `model.weights: ${path} holds ${prefix}bias_k, and add_bias_kv is not supported; ` +
        'build the module without it',
    );
  }
  const biased = own.some((name) => /(in_proj_|out_proj\.|linear[12]\.)bias$/.test(name));
  return { prefix, biased, finalNormBiased: own.includes(`${prefix}norm.bias`), loneLayer };
}

export function loadModule(model: ModuleSpec, shape: Shape): Workload {
  const embedding = { kind: shape.core ? 'core' : 'hidden' } as const;
  if (!model.weights) {
    const naming = { prefix: '', biased: true, finalNormBiased: true, loneLayer: false };
    const network = moduleNetwork(shape, seededWeights(model.seed), naming);
    return { network: network(), embedding, notes: [] };
  }
  if (shape.core && !shape.attention.rank) {
    throw new InputError(
      'model.weights: a core has none, unless its attention is low-rank; remove the key',
    );
  }
  const stored = openTensors(model.weights);
  const weights = new StoredWeights(`model.weights ${model.weights}`, stored);
  const naming = detectNaming(model, model.weights, [...stored.keys()]);
  const network = moduleNetwork(shape, weights, naming);
  const notes = weights.check("Make the spec's model keys match the module that was saved.");
  return { network: network(), embedding, notes };
}
