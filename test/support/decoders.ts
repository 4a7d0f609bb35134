/** Tiny decoders with seeded weights: those that test/fixtures/make_decoders.py recorded. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { modelMachine } from '../../src/analysis/sim/golden.js';
import { openDesign } from '../../src/api/open-design.js';
import { parseSpec } from '../../src/frontend/spec/spec.js';
import { referenceMachine } from '../../src/ir/reference/reference.js';
import {
  type Answer,
  loadProblem,
  type Problem,
  solve,
  type Wishes,
} from '../../src/runtime/problem.js';
import type { InputRequest } from '../../src/runtime/processing/inputs.js';
import type { Tensor } from '../../src/support/files/tensor.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { seededTensors } from './checkpoint.js';
import { fixture, readAll, scratchFolder, writeJson } from './checkpoint-runs.js';

// biome-ignore lint/suspicious/noExplicitAny: config.json has other keys in each family.
type Config = Record<string, any>;
type Shapes = Record<string, number[]>;

export const DECODERS: Record<string, Config> = JSON.parse(
  readFileSync(fixture('decoders/configs.json'), 'utf8'),
);

export const INPUTS = { kind: 'tensors', path: fixture('decoders/inputs.npz') } as const;
export const PROMPTS = { kind: 'tensors', path: fixture('decoders/prompts.npz') } as const;

/** The outputs for INPUTS, and the `sequences` that six greedy tokens after PROMPTS give. */
export const recorded = (name: string) => readAll(fixture(`decoders/${name}.npz`));

function gpt2Shapes(config: Config): Shapes {
  const { n_embd: dim, n_inner: ffn = 4 * dim, tie_word_embeddings: tied = true } = config;
  const shapes: Shapes = {
    'transformer.wte.weight': [config.vocab_size, dim],
    'transformer.wpe.weight': [config.n_positions, dim],
    ...(!tied && { 'lm_head.weight': [config.vocab_size, dim] }),
  };
  function add(name: string, ...shape: number[]): void {
    shapes[`transformer.${name}.weight`] = shape;
    shapes[`transformer.${name}.bias`] = shape.slice(-1);
  }
  add('ln_f', dim);
  for (let layer = 0; layer < config.n_layer; layer++) {
    add(`h.${layer}.ln_1`, dim);
    add(`h.${layer}.attn.c_attn`, dim, 3 * dim);
    add(`h.${layer}.attn.c_proj`, dim, dim);
    add(`h.${layer}.ln_2`, dim);
    add(`h.${layer}.mlp.c_fc`, dim, ffn);
    add(`h.${layer}.mlp.c_proj`, ffn, dim);
  }
  return shapes;
}

export function llamaShapes(config: Config): Shapes {
  const { hidden_size: dim, intermediate_size: ffn, num_attention_heads: heads } = config;
  const { head_dim: headDim = dim / heads, num_key_value_heads: kvHeads } = config;
  const qkvBias = config.attention_bias || config.model_type === 'qwen2';
  const shapes: Shapes = {};
  function add(name: string, shape: number[], biased = false): void {
    shapes[`${name}.weight`] = shape;
    if (biased) shapes[`${name}.bias`] = [shape[0]];
  }
  add('model.embed_tokens', [config.vocab_size, dim]);
  add('model.norm', [dim]);
  if (!config.tie_word_embeddings) add('lm_head', [config.vocab_size, dim]);
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    const at = `model.layers.${layer}`;
    add(`${at}.input_layernorm`, [dim]);
    add(`${at}.self_attn.q_proj`, [heads * headDim, dim], qkvBias);
    add(`${at}.self_attn.k_proj`, [kvHeads * headDim, dim], qkvBias);
    add(`${at}.self_attn.v_proj`, [kvHeads * headDim, dim], qkvBias);
    add(`${at}.self_attn.o_proj`, [dim, heads * headDim], config.attention_bias);
    add(`${at}.post_attention_layernorm`, [dim]);
    add(`${at}.mlp.gate_proj`, [ffn, dim], config.mlp_bias);
    add(`${at}.mlp.up_proj`, [ffn, dim], config.mlp_bias);
    add(`${at}.mlp.down_proj`, [dim, ffn], config.mlp_bias);
  }
  return shapes;
}

export const decoderTensors = (config: Config): Map<string, Tensor> =>
  seededTensors((config.model_type === 'gpt2' ? gpt2Shapes : llamaShapes)(config));

/** A checkpoint with no weights. */
export function configFolder(config: Config): string {
  const folder = scratchFolder();
  writeJson(folder, 'config.json', config);
  return folder;
}

/** `changes` are to the config.json of one of DECODERS. */
export function tinyDecoder(name: string, changes: Config = {}): string {
  const config = { ...DECODERS[name], ...changes };
  const folder = configFolder(config);
  writeTensors(join(folder, 'model.safetensors'), decoderTensors(config));
  return folder;
}

/** A vector is one row. */
export type Edit = (name: string, row: number, column: number, value: number) => number;

/** A checkpoint whose seeded weights have been through `edit`. */
export function editedDecoder(config: Config, edit: Edit): string {
  const tensors = [...decoderTensors(config)].map(([name, { shape, data }]): [string, Tensor] => {
    const width = shape[shape.length - 1];
    const values = data.map((value, at) => edit(name, Math.floor(at / width), at % width, value));
    return [name, { shape, data: values }];
  });
  const folder = configFolder(config);
  writeTensors(join(folder, 'model.safetensors'), new Map(tensors));
  return folder;
}

export const [BEGIN, END] = [256, 257];

/** A Llama whose tokenizer has a token for each byte of UTF-8, and puts BEGIN before a text. */
export function byteDecoder(changes: Config = {}): string {
  const folder = tinyDecoder('llama', { vocab_size: END + 1, ...changes });
  const bytes = Array.from({ length: 256 }, (_, byte) => {
    return `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`;
  });
  const special = ['<s>', '</s>'];
  const vocab = Object.fromEntries([...bytes, ...special].map((token, id) => [token, id]));
  const single = [
    { SpecialToken: { id: '<s>', type_id: 0 } },
    { Sequence: { id: 'A', type_id: 0 } },
  ];
  writeJson(folder, 'tokenizer.json', {
    added_tokens: special.map((content) => ({ id: vocab[content], content, special: true })),
    normalizer: null,
    pre_tokenizer: null,
    post_processor: {
      type: 'TemplateProcessing',
      single,
      pair: [...single, { Sequence: { id: 'B', type_id: 1 } }],
      special_tokens: { '<s>': { id: '<s>', ids: [BEGIN], tokens: ['<s>'] } },
    },
    decoder: { type: 'Sequence', decoders: [{ type: 'ByteFallback' }, { type: 'Fuse' }] },
    model: { type: 'BPE', byte_fallback: true, vocab, merges: [] },
  });
  return folder;
}

/** One sequence. `mask` is a string of 0 and 1. */
export function idsInput(ids: readonly number[], mask = '1'.repeat(ids.length)): InputRequest {
  const path = join(scratchFolder(), 'ids.npz');
  const shape = [1, ids.length];
  const tensors = new Map([
    ['input_ids', { shape, data: Float32Array.from(ids) }],
    ['attention_mask', { shape, data: Float32Array.from(mask, Number) }],
  ]);
  writeTensors(path, tensors);
  return { kind: 'tensors', path };
}

/** Ids that every one of DECODERS has. */
export const someIds = (count: number): number[] =>
  Array.from({ length: count }, (_, at) => (5 + 11 * at) % 37);

export const greedy = (newTokens: number): Wishes => ({ generation: { newTokens, seed: 1 } });

export async function decoderProblem(
  spec: object,
  input: InputRequest,
  wishes?: Wishes,
): Promise<Problem> {
  const quiet = () => {};
  return loadProblem(await openDesign(parseSpec(spec, '.'), quiet), input, quiet, wishes);
}

const named = ({ tensors }: Answer) => Object.fromEntries(tensors);

export const byReference = (problem: Problem) =>
  named(solve(problem, referenceMachine(problem.workload.network)));

export const byModel = (problem: Problem) => named(solve(problem, modelMachine(problem).machine));
