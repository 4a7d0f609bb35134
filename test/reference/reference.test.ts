import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadTextEncoder } from '../../src/runtime/processing/tokenizer.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { seededTensors } from '../support/checkpoint.js';
import {
  expectClose,
  fixture,
  load,
  readAll,
  runFloat,
  scratchFolder,
  tiny,
} from '../support/checkpoint-runs.js';

/** A fixture holds both the inputs and what the real library made of them. */
async function expectRecorded(name: string, model: object, outputs: string[]): Promise<void> {
  const path = fixture(`networks/${name}.npz`);
  const workload = await load(model);
  const { tensors } = await runFloat(workload, { kind: 'tensors', path });
  expect(workload.notes).toEqual([]);
  expect(Object.keys(tensors)).toEqual(outputs);
  for (const output of outputs) expectClose(tensors[output], readAll(path)[output]);
}

describe('agrees with PyTorch on', () => {
  const attention = { kind: 'attention', dim: 24, heads: 3, seed: 1 };
  const block = { ...attention, kind: 'block', ffn: 40, layers: 2 };
  const preNorm = { activation: 'gelu', normFirst: true, normEps: 0.01, finalNorm: true };

  test.each([
    ['attention', attention],
    ['block-post-norm', block],
    ['block-pre-norm', { ...block, ...preNorm }],
  ])('%s', (name, model) => expectRecorded(name, model, ['output']));

  test('a state dict saved with bias=False', async () => {
    const layer = {
      'self_attn.in_proj_weight': [72, 24],
      'self_attn.out_proj.weight': [24, 24],
      'linear1.weight': [40, 24],
      'linear2.weight': [24, 40],
      'norm1.weight': [24],
      'norm2.weight': [24],
    };
    const shapes = [0, 1].flatMap((index) =>
      Object.entries(layer).map(([name, shape]) => [`layers.${index}.${name}`, shape]),
    );
    const weights = join(scratchFolder(), 'state.npz');
    writeTensors(weights, seededTensors(Object.fromEntries(shapes)));
    await expectRecorded('block-no-bias', { ...block, seed: 0, weights }, ['output']);
  });
});

describe('agrees with transformers on', () => {
  test('a ViT with a head_dim', () =>
    expectRecorded('vit-head-dim', { checkpoint: tiny('vit', { headDim: 10 }) }, [
      'last_hidden_state',
    ]));

  const textCases = (['bert', 'roberta', 'distilbert'] as const).flatMap((family) =>
    (['none', 'classify', 'tokens'] as const).map((head) => ({ family, head })),
  );
  const imageCases = (['none', 'classify'] as const).map(
    (head) => ({ family: 'vit', head }) as const,
  );

  test.each([...textCases, ...imageCases])('$family with head $head', ({ family, head }) => {
    const outputs = head === 'none' ? ['last_hidden_state'] : ['last_hidden_state', 'logits'];
    return expectRecorded(`${family}-${head}`, { checkpoint: tiny(family, { head }) }, outputs);
  });
});

test('agrees with sentence-transformers on the real all-MiniLM-L6-v2', async () => {
  const { tokens, texts, ids } = JSON.parse(readFileSync(fixture('minilm.json'), 'utf8'));
  const workload = await load({ checkpoint: 'sentence-transformers/all-MiniLM-L6-v2', tokens });
  const { encode, rules } = await loadTextEncoder(workload);
  for (const [index, text] of texts.entries())
    expect((await encode(text, rules)).ids).toEqual(ids[index]);

  const { tensors } = await runFloat(workload, { kind: 'texts', texts });
  expectClose(tensors.sentence_embedding, readAll(fixture('minilm.npz')).sentence_embedding, 1e-6);
  expect(workload.notes).toEqual([]);
});
