/** ViT: an image's patches and a class token, with a norm before each sublayer. */
import { z } from 'zod';
import { GraphBuilder } from '../../ir/builder.js';
import type { Graph, Linear } from '../../ir/graph.js';
import { feedForward, preNorm, selfAttention } from '../../ir/layers.js';
import { LIMITS } from '../../support/limits.js';
import { type Config, KEY } from '../checkpoint/config.js';
import { flag, whole } from '../spec/fields.js';
import { layerNorm, linear, rowsOf, type Weights, within, zeros } from '../weights.js';
import { type ImageGeometry, patchesIn } from '../workload.js';
import type { Architecture, Family, Request } from './family.js';

const PATCH_PROJECTION = 'embeddings.patch_embeddings.projection';

const side = whole(1, LIMITS.imageSide);
const heightAndWidth = z.preprocess(
  (size) => (Array.isArray(size) ? size : [size, size]),
  z.tuple([side, side], 'is not allowed; use one size, or a height and a width'),
);

function readGeometry(config: Config): ImageGeometry {
  const keys = config.keys({
    image_size: heightAndWidth.default([224, 224]),
    patch_size: heightAndWidth.default([16, 16]),
    num_channels: whole(1, 64).default(3),
  });
  const [[height, width], [patchHeight, patchWidth]] = [keys.image_size, keys.patch_size];
  return { channels: keys.num_channels, height, width, patchHeight, patchWidth };
}

/**
 * A convolution whose stride is its size is a matmul on flattened patches. The class token has no
 * patch and takes no bias, so the host adds that to the other rows.
 */
function patchProjection(weights: Weights, dim: number, geometry: ImageGeometry): Linear {
  const { channels, patchHeight, patchWidth } = geometry;
  const inputs = channels * patchHeight * patchWidth;
  const shape = [dim, channels, patchHeight, patchWidth];
  const kernel = weights.tensor(`${PATCH_PROJECTION}.weight`, shape);
  return { inputs, outputs: dim, weight: rowsOf(kernel, dim, inputs), bias: zeros(dim) };
}

function read(config: Config): Architecture {
  const keys = config.keys({
    hidden_size: KEY.width,
    num_hidden_layers: KEY.layers,
    intermediate_size: KEY.ffn,
    hidden_act: KEY.activation.default('gelu'),
    layer_norm_eps: KEY.epsilon.default(1e-12),
    qkv_bias: flag.default(true),
  });
  const { hidden_size: dim, intermediate_size: ffn, layer_norm_eps: epsilon } = keys;
  const { heads, headDim } = config.headsOfAnyWidth();
  const geometry = readGeometry(config);

  function graph(weights: Weights, request: Request): Graph {
    const attention = request.attention(heads);
    const g = new GraphBuilder();
    const projection = patchProjection(weights, dim, geometry);
    const patches = g.linear('patch projection', g.input('patches', projection.inputs), projection);
    const embedded = g.add('embedding', g.input('hidden', dim), patches);

    const last = g.stack(embedded, request.layers, (x, index) => {
      const layer = within(weights, `encoder.layer.${index}`);
      const toHeads = (name: string): Linear =>
        linear(layer, `attention.attention.${name}`, heads * headDim, dim, keys.qkv_bias);
      const projections = {
        query: toHeads('query'),
        key: toHeads('key'),
        value: toHeads('value'),
        output: linear(layer, 'attention.output.dense', dim, heads * headDim),
      };
      const mlp = {
        up: linear(layer, 'intermediate.dense', ffn, dim),
        down: linear(layer, 'output.dense', dim, ffn),
      };
      const mixed = preNorm(
        g,
        'attention',
        x,
        layerNorm(layer, 'layernorm_before', dim, epsilon),
        (y) => selfAttention(g, y, projections, { heads, kvHeads: heads, headDim, attention }),
      );
      return preNorm(g, 'FFN', mixed, layerNorm(layer, 'layernorm_after', dim, epsilon), (y) =>
        feedForward(g, y, mlp, keys.hidden_act),
      );
    });
    const hidden = g.norm('final norm', last, layerNorm(weights, 'layernorm', dim, epsilon));
    return g.finish({ hidden }, request);
  }

  const entries = patchesIn(geometry) + 1;
  return {
    layers: keys.num_hidden_layers,
    input: { kind: 'image', geometry },
    graph,
    embedding: (weights, processorFiles) => ({
      kind: 'image',
      geometry,
      classToken: weights.tensor('embeddings.cls_token', [1, 1, dim]),
      positions: {
        entries,
        read: weights.tensor('embeddings.position_embeddings', [1, entries, dim]),
      },
      patchBias: weights.tensor(`${PATCH_PROJECTION}.bias`, [dim]),
      processorFiles,
    }),
    classifier(weights) {
      const layer = linear(weights, 'classifier', config.labels.length, dim);
      return { poolings: ['cls'], steps: [{ kind: 'dense', linear: layer, activation: 'none' }] };
    },
  };
}

export const vit: Family = {
  prefix: 'vit.',
  // The names that transformers 5 uses in memory, and so in a saved state_dict().
  respellings: [
    [/^layers\./, 'encoder.layer.'],
    [/\.q_proj\./, '.attention.query.'],
    [/\.k_proj\./, '.attention.key.'],
    [/\.v_proj\./, '.attention.value.'],
    [/\.o_proj\./, '.output.dense.'],
    [/\.mlp\.fc1\./, '.intermediate.dense.'],
    [/\.mlp\.fc2\./, '.output.dense.'],
  ],
  spare: /^(embeddings\.mask_token$|pooler\.)/,
  read,
};
