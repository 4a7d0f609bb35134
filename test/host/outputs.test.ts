import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { outputNames } from '../../src/runtime/processing/outputs.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { seededTensors } from '../support/checkpoint.js';
import {
  editJson,
  expectClose,
  fixture,
  load,
  readAll,
  refusal,
  runFloat,
  tiny,
  writeJson,
} from '../support/checkpoint-runs.js';

const MODES = ['cls', 'max', 'mean', 'mean_sqrt_len_tokens', 'weightedmean', 'lasttoken'];

function withSentenceModules(checkpoint: string, pooling: object, last = 'Normalize'): string {
  const modules = ['Transformer', 'Pooling', 'Dense', last].map((name, index) => ({
    type: `sentence_transformers.models.${name}`,
    path: index ? `${index}_${name}` : '',
  }));
  writeJson(checkpoint, 'modules.json', modules);
  writeJson(checkpoint, '1_Pooling/config.json', pooling);
  writeJson(checkpoint, '2_Dense/config.json', { out_features: 10 });
  const dense = seededTensors({ 'linear.weight': [10, MODES.length * 24], 'linear.bias': [10] });
  writeTensors(join(checkpoint, '2_Dense/model.safetensors'), dense);
  return checkpoint;
}

test('a shorter text is padded on the right with zeros, and labels are named', async () => {
  const workload = await load({ checkpoint: tiny('bert', { head: 'tokens', labels: 2 }) });
  const alone = await runFloat(workload, { kind: 'texts', texts: ['cat'] });
  const { tensors, labels } = await runFloat(workload, { kind: 'texts', texts: ['a b c', 'cat'] });
  expect(tensors.last_hidden_state.shape).toEqual([2, 5, 24]);
  expect(tensors.logits.shape).toEqual([2, 5, 2]);
  expect([...tensors.logits.data.slice(10)]).toEqual([...alone.tensors.logits.data, 0, 0, 0, 0]);
  expect(labels).toEqual(['class 0', 'class 1']);
});

test('a wholly masked sequence gives zeros in every output', async () => {
  const checkpoint = withSentenceModules(tiny('bert', { head: 'classify' }), {
    pooling_mode: MODES,
  });
  const workload = await load({ checkpoint });
  const path = join(checkpoint, 'in.npz');
  const ones = { shape: [2, 2], data: Float32Array.of(0, 0, 1, 1) };
  writeTensors(path, new Map(['input_ids', 'attention_mask'].map((name) => [name, ones])));
  const { tensors } = await runFloat(workload, { kind: 'tensors', path });
  expect(Object.keys(tensors)).toEqual(['last_hidden_state', 'logits', 'sentence_embedding']);
  for (const { data } of Object.values(tensors)) {
    expect(data.subarray(0, data.length / 2).some(Boolean)).toBe(false);
    expect(data.subarray(data.length / 2).every(Boolean)).toBe(true);
  }
  expect(outputNames(workload)).toEqual(Object.keys(tensors));
});

describe('sentence_embedding', () => {
  const switches = {
    pooling_mode_lasttoken: true,
    pooling_mode_cls_token: true,
    pooling_mode_mean_tokens: true,
    pooling_mode_max_tokens: true,
    pooling_mode_mean_sqrt_len_tokens: true,
    pooling_mode_weightedmean_tokens: true,
  };

  test.each([
    ['a list', { pooling_mode: MODES }],
    ['switches', switches],
  ])('agrees with sentence-transformers, with every pooling given as %s', async (_, pooling) => {
    const workload = await load({ checkpoint: withSentenceModules(tiny('bert'), pooling) });
    const path = fixture('networks/sentence.npz');
    const { tensors } = await runFloat(workload, { kind: 'tensors', path });
    expectClose(tensors.sentence_embedding, readAll(path).sentence_embedding);
  });

  test.each<[string, { last?: string; pooling?: object; dense?: object; encoder?: object }]>([
    ['the module LSTM', { last: 'LSTM' }],
    ['pooling_mode median', { pooling: { pooling_mode: 'median' } }],
    ['activation_function GELU', { dense: { activation_function: 'torch.nn.GELU' } }],
    ['use_residual in 2_Dense', { dense: { use_residual: true } }],
    [
      'module_input_name token_embeddings in 2_Dense',
      { dense: { module_input_name: 'token_embeddings' } },
    ],
    [
      'config_args in sentence_bert_config.json',
      { encoder: { config_args: { is_decoder: true } } },
    ],
    [
      'modality_config in sentence_bert_config.json',
      { encoder: { modality_config: { message: {} } } },
    ],
  ])('is refused for %s, unless the spec names its head', async (what, changes) => {
    const { last, pooling = switches, dense = {}, encoder = {} } = changes;
    const checkpoint = withSentenceModules(tiny('bert'), pooling, last);
    editJson(checkpoint, '2_Dense/config.json', dense);
    writeJson(checkpoint, 'sentence_bert_config.json', encoder);
    expect(await refusal(() => load({ checkpoint }))).toContain(
      `${what} is not supported. Set model.head to none`,
    );
    const workload = await load({ checkpoint, head: 'none' });
    expect(outputNames(workload)).toEqual(['last_hidden_state']);
    expect(workload.notes).toEqual([expect.stringContaining(`${what} is not supported`)]);
  });
});
