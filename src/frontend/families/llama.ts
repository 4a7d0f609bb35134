/** Llama: RoPE, grouped queries, a gated FFN, and an RMS norm before each sublayer. */
import { z } from 'zod';
import { GraphBuilder } from '../../ir/builder.js';
import type { Graph } from '../../ir/graph.js';
import { feedForward, preNorm, selfAttention } from '../../ir/layers.js';
import { type Config, KEY } from '../checkpoint/config.js';
import { readRope } from '../checkpoint/rope.js';
import { flag } from '../spec/fields.js';
import {
  linear,
  rmsNorm,
  type TiedNames,
  table,
  tiedNames,
  type Weights,
  within,
} from '../weights.js';
import type { Architecture, Family, Request } from './family.js';

/** What the families that are built as Llama is differ in. */
export interface LlamaLike {
  /** What transformers assumes where config.json is silent. */
  readonly usual: { readonly positions: number; readonly kvHeads?: number };
  readonly biased?: Readonly<Partial<Record<'qkv' | 'output' | 'ffn', boolean>>>;
  readonly window?: number;
}

function readLlama(config: Config, { usual, biased = {}, window }: LlamaLike): Architecture {
  const { heads, headDim } = config.headsOfAnyWidth();
  const keys = config.keys({
    hidden_size: KEY.width,
    num_hidden_layers: KEY.layers,
    intermediate_size: KEY.ffn,
    hidden_act: KEY.activation.default('silu'),
    rms_norm_eps: KEY.epsilon.default(1e-6),
    vocab_size: KEY.entries,
    max_position_embeddings: KEY.entries.default(usual.positions),
    tie_word_embeddings: flag.default(false),
    num_key_value_heads: z.preprocess(
      (given) => (given === undefined ? usual.kvHeads : given) ?? heads,
      KEY.width.refine(
        (count) => heads % count === 0,
        `does not divide num_attention_heads ${heads}; correct one of them`,
      ),
    ),
  });
  const { hidden_size: dim, intermediate_size: ffn, rms_norm_eps: epsilon } = keys;
  const { num_key_value_heads: kvHeads, max_position_embeddings: positions } = keys;
  const { frequencies, scoreGain } = readRope(config, headDim, positions);
  const { qkv = false, output = false, ffn: ffnBiased = false } = biased;
  const namesIn = (weights: Weights): TiedNames =>
    tiedNames(weights, 'embed_tokens', keys.tie_word_embeddings);

  function graph(weights: Weights, request: Request): Graph {
    const attention = request.attention(heads, { causal: true, window });
    const settings = { heads, kvHeads, headDim, attention, scale: scoreGain / Math.sqrt(headDim) };
    const g = new GraphBuilder();
    const rotations = g.rotations(frequencies);

    const last = g.stack(g.input('hidden', dim), request.layers, (x, index) => {
      const layer = within(weights, `layers.${index}`);
      const projections = {
        query: linear(layer, 'self_attn.q_proj', heads * headDim, dim, qkv),
        key: linear(layer, 'self_attn.k_proj', kvHeads * headDim, dim, qkv),
        value: linear(layer, 'self_attn.v_proj', kvHeads * headDim, dim, qkv),
        output: linear(layer, 'self_attn.o_proj', dim, heads * headDim, output),
      };
      const mlp = {
        gate: linear(layer, 'mlp.gate_proj', ffn, dim, ffnBiased),
        up: linear(layer, 'mlp.up_proj', ffn, dim, ffnBiased),
        down: linear(layer, 'mlp.down_proj', dim, ffn, ffnBiased),
      };
      const mixed = preNorm(
        g,
        'attention',
        x,
        rmsNorm(layer, 'input_layernorm', dim, epsilon),
        (y) => selfAttention(g, y, projections, settings, rotations),
      );
      return preNorm(
        g,
        'FFN',
        mixed,
        rmsNorm(layer, 'post_attention_layernorm', dim, epsilon),
        (y) => feedForward(g, y, mlp, keys.hidden_act),
      );
    });
    const hidden = g.norm('final norm', last, rmsNorm(weights, 'norm', dim, epsilon));
    if (request.head === 'none') return g.finish({ hidden }, request);

    const head = linear(weights, namesIn(weights).head, keys.vocab_size, dim, false);
    const tokenLogits = g.linear('token head', hidden, head);
    return g.finish({ hidden, tokenLogits }, { ...request, isLanguageModel: true });
  }

  return {
    layers: keys.num_hidden_layers,
    input: { kind: 'text', mostTokens: positions },
    isDecoder: true,
    graph,
    embedding: (weights, tokenizerFiles) => ({
      kind: 'text',
      words: table(weights, namesIn(weights).words, keys.vocab_size, dim),
      mostPositions: positions,
      tokenizerFiles,
    }),
  };
}

export const llamaLike = (readOwnKeys: (config: Config) => LlamaLike): Family => ({
  prefix: 'model.',
  spare: /rotary_emb\.inv_freq$|^lm_head\.weight$/,
  read: (config) => readLlama(config, readOwnKeys(config)),
});

export const llama = llamaLike((config) => {
  const keys = config.keys({ attention_bias: flag.default(false), mlp_bias: flag.default(false) });
  return {
    usual: { positions: 2048 },
    biased: { qkv: keys.attention_bias, output: keys.attention_bias, ffn: keys.mlp_bias },
  };
});
