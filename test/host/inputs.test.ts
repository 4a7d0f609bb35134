import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { type InputRequest, prepareInputs } from '../../src/runtime/processing/inputs.js';
import { elementCount, type Tensor } from '../../src/support/files/tensor.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import type { TinyFamily } from '../support/checkpoint.js';
import {
  load,
  refusal,
  runFloat,
  scratchFile,
  scratchFolder,
  tiny,
  writeJson,
} from '../support/checkpoint-runs.js';

const attention = { kind: 'attention', dim: 2, heads: 1, tokens: 3 };
const core = { kind: 'core', headDim: 2, heads: 1, tokens: 3 };
const loadKind = (kind: TinyFamily | 'attention' | 'core') =>
  load(
    kind === 'attention' || kind === 'core'
      ? { attention, core }[kind]
      : { checkpoint: tiny(kind) },
  );

/** Values that are left out are zero. */
function tensor(shape: number[], ...values: number[]): Tensor {
  const data = new Float32Array(elementCount(shape));
  data.set(values);
  return { shape, data };
}

function file(tensors: Record<string, Tensor>, name = 'in.npz'): InputRequest {
  const path = join(scratchFolder(), name);
  writeTensors(path, new Map(Object.entries(tensors)));
  return { kind: 'tensors', path };
}

describe('a tensor file', () => {
  const hidden_states = tensor([1, 3, 2]);
  const input_ids = tensor([1, 2]);
  const qkv = { q: hidden_states, k: hidden_states, v: hidden_states };

  test('may be a .npy with no batch axis, shorter than model.tokens', async () => {
    const request = file({ x: tensor([2, 2], 1, 2, 3, 4) }, 'in.npy');
    expect(await prepareInputs(await load(attention), request)).toEqual({
      sequences: [{ keep: Uint8Array.of(1, 1), hidden: Float32Array.of(1, 2, 3, 4) }],
      warnings: [],
    });
  });

  test('may hold other tensors, which are reported', async () => {
    const others = {
      token_type_ids: input_ids,
      labels: tensor([1]),
      special_tokens_mask: input_ids,
    };
    const request = file({ input_ids, ...others });
    const { warnings } = await prepareInputs(await loadKind('distilbert'), request);
    expect(warnings).toEqual([
      expect.stringContaining('ignored token_type_ids, labels, special_tokens_mask'),
    ]);
  });

  test.each([
    ...['key_padding_mask', 'attn_mask', 'key', 'value', 'attn_bias', 'position_ids', 'layout'].map(
      (name) => ['attention', name] as const,
    ),
    ...['inputs_embeds', 'head_mask', 'past_key_values', 'encoder_hidden_states'].map(
      (name) => ['bert', name] as const,
    ),
    ...['scale', 'is_causal', 'alibi_slopes', 'cu_seqlens_q'].map(
      (name) => ['core', name] as const,
    ),
  ])('for %s may not hold %s, which would change the answer', async (kind, name) => {
    const main = { attention: { hidden_states }, bert: { input_ids }, core: qkv }[kind];
    const attention_mask = tensor([kind === 'bert' ? 2 : 3], 1);
    const request = file({ ...main, attention_mask, [name]: tensor([1]) });
    const workload = await loadKind(kind);
    expect(await refusal(() => prepareInputs(workload, request))).toContain(`${name} would change`);
  });

  test.each([
    ['attention', (x: number) => ({ hidden_states: tensor([3, 2], 1, 2, x, x, 3, 4) })],
    [
      'bert',
      (x: number) => ({ input_ids: tensor([3], 5, x, 6), token_type_ids: tensor([3], 0, x) }),
    ],
    ['roberta', (x: number) => ({ input_ids: tensor([3], 5, x, 6) })],
  ] as const)('for %s may hold anything at masked positions', async (kind, inputsWith) => {
    const workload = await loadKind(kind);
    const attention_mask = tensor([3], 1, 0, 1);
    const run = async (x: number) =>
      (await runFloat(workload, file({ ...inputsWith(x), attention_mask }))).tensors;
    for (const garbage of [Number.NaN, -7, 1e9]) expect(await run(garbage)).toEqual(await run(1));
  });

  test.each([
    [
      'attention',
      { hidden_states: tensor([1, 3, 4]) },
      'shape [1, 3, 4]; give it as [batch, tokens, 2]',
    ],
    ['attention', { hidden_states: tensor([2]) }, 'shape [2]; give it as [batch, tokens, 2]'],
    ['attention', { hidden_states: tensor([0, 3, 2]) }, 'give it at least one token'],
    ['attention', { hidden_states: tensor([4, 2]) }, 'has 4 tokens, but model.tokens is 3'],
    [
      'attention',
      { hidden_states: tensor([2, 2], 0, 0, 1 / 0) },
      'hidden_states[1, 0] is Infinity',
    ],
    ['attention', { x: hidden_states }, 'has no tensor hidden_states, only x'],
    ['attention', { hidden_states, attention_mask: tensor([1, 2]) }, 'give it as [batch, 3]'],
    ['attention', { hidden_states, attention_mask: tensor([2, 3]) }, 'each sequence, as [1, 3]'],
    [
      'attention',
      { hidden_states, attention_mask: tensor([3], -9) },
      'attention_mask[0] is -9; use 1',
    ],
    ['attention', { hidden_states, attention_mask: tensor([3], 0, -1e9) }, 'attention_mask == 0'],
    ['bert', { input_ids, attention_mask: tensor([2]) }, 'attention_mask is all 0'],
    ['core', { ...qkv, key_mask: tensor([3]) }, 'did you mean attention_mask?'],
    ['core', { ...qkv, query_mask: tensor([3]) }, 'query_mask is all 0'],
    [
      'core',
      { ...qkv, q: tensor([1, 3, 2], 0, 0, Number.NaN), attention_mask: tensor([3], 1) },
      'mask that token in query_mask',
    ],
    ['attention', { hidden_states, attention_masks: tensor([3]) }, 'did you mean attention_mask?'],
    ['attention', { hidden_states, mask: tensor([3]) }, 'did you mean attention_mask?'],
    [
      'bert',
      { input_ids: tensor([1, 2], 0, 64) },
      'input_ids[0, 1] is 64; use whole numbers from 0 to 63',
    ],
    ['bert', { input_ids: tensor([1], 1.5) }, 'input_ids[0] is 1.5'],
    ['bert', { input_ids, token_type_ids: tensor([1, 2], 2) }, 'token_type_ids[0, 0] is 2'],
    ['vit', { pixel_values: tensor([1, 8, 12, 3]) }, 'give it as [batch, 3, 8, 12]'],
    ['vit', { pixel_values: tensor([3, 8, 12], Number.NaN) }, 'pixel_values[0, 0, 0] is NaN'],
  ] as const)('%# for %s is refused', async (kind, tensors, problem) => {
    const workload = await loadKind(kind);
    expect(await refusal(() => prepareInputs(workload, file(tensors)))).toContain(problem);
  });
});

describe('text', () => {
  test('gives the sequence of its token ids, cut to fit with a warning', async () => {
    const workload = await load({ checkpoint: tiny('bert'), tokens: 4 });
    const batch = await prepareInputs(workload, { kind: 'texts', texts: ['cat', 'the cat sat.'] });
    const cut = await prepareInputs(workload, file({ input_ids: tensor([4], 2, 5, 6, 3) }));
    expect(batch.sequences[0].keep).toHaveLength(3);
    expect(batch.sequences[1]).toEqual(cut.sequences[0]);
    expect(batch.warnings).toEqual(['Cut 1 text to model.tokens, 4: text 2 has 6']);
  });

  test.each([
    ['the cat\r\nsat\r\n\r\n', []],
    ['\nthe cat\n  \nsat', ['no output row for 2 empty lines']],
  ])('in a file is one text a line: %j', async (contents, warnings) => {
    const workload = await loadKind('bert');
    const path = scratchFile('texts.txt', contents);
    expect(await prepareInputs(workload, { kind: 'texts', texts: { path } })).toEqual({
      ...(await prepareInputs(workload, { kind: 'texts', texts: ['the cat', 'sat'] })),
      warnings: warnings.map((warning) => expect.stringContaining(warning)),
    });
  });

  test('is refused when model.tokenizer has more tokens than the model', async () => {
    const tokenizer = tiny('bert');
    writeJson(tokenizer, 'added_tokens.json', { zebra: 64 });
    const workload = await load({ checkpoint: tiny('bert'), tokenizer });
    const message = await refusal(() =>
      prepareInputs(workload, { kind: 'texts', texts: ['zebra'] }),
    );
    expect(message).toContain('has the token id 64, but the model has only 64');
  });

  test('is refused when the file has none', async () => {
    const request = { kind: 'texts', texts: { path: scratchFile('texts.txt', '\n \n') } } as const;
    const workload = await loadKind('bert');
    expect(await refusal(() => prepareInputs(workload, request))).toContain('has no text');
  });
});

test.each([
  [
    'attention',
    { kind: 'texts', texts: ['a'] },
    /--text does not .* pass hidden_states with --input/,
  ],
  ['vit', { kind: 'texts', texts: ['a'] }, /or use --image/],
  ['bert', { kind: 'images', paths: ['a.png'] }, /--image does not .* or use --text/],
] as const)('%s refuses %j', async (kind, request, problem) => {
  const workload = await loadKind(kind);
  expect(await refusal(() => prepareInputs(workload, request))).toMatch(problem);
});

test.each(['attention', 'roberta', 'vit'] as const)(
  'a seed gives %s full sequences',
  async (kind) => {
    const workload = await loadKind(kind);
    const draw = async (seed: number, batch?: number) =>
      (await prepareInputs(workload, { kind: 'seed', seed, batch })).sequences;
    const [first, second] = await draw(1, 2);
    expect(first.keep).toEqual(new Uint8Array(workload.network.shape.tokens).fill(1));
    expect(second).not.toEqual(first);
    expect(await draw(1)).toEqual([first]);
    expect(await draw(2)).not.toEqual([first]);
  },
);
