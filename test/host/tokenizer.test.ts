import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadTextEncoder } from '../../src/runtime/processing/tokenizer.js';
import { TINY_VOCABULARY } from '../support/checkpoint.js';
import { load, refusal, tiny, writeJson } from '../support/checkpoint-runs.js';

async function spell(checkpoint: string, text: string, tokens?: number): Promise<string> {
  const { encode, rules } = await loadTextEncoder(await load({ checkpoint, tokens }));
  return (await encode(text, rules)).ids.map((id) => TINY_VOCABULARY[id]).join(' ');
}

test.each([
  ['The cäts, [MASK] 7', '[CLS] the cat ##s , [MASK] [UNK] [SEP]'],
  ['', '[CLS] [SEP]'],
])('vocab.txt alone spells %j', async (text, tokens) => {
  expect(await spell(tiny('bert'), text)).toBe(tokens);
});

test('follows the settings beside vocab.txt', async () => {
  const folder = tiny('bert');
  writeJson(folder, 'tokenizer_config.json', { do_lower_case: false, sep_token: { content: '!' } });
  expect(await spell(folder, 'The')).toBe('[CLS] The !');
  writeJson(folder, 'modules.json', [{ type: 'Transformer', path: '' }]);
  writeJson(folder, 'sentence_bert_config.json', { do_lower_case: true });
  expect(await spell(folder, 'The')).toBe('[CLS] the !');
});

test('cuts the end of the text, and keeps the closing token', async () => {
  const folder = tiny('bert');
  expect(await spell(folder, 'the cat sat', 3)).toBe('[CLS] the [SEP]');
  expect(await refusal(() => spell(folder, 'the', 2))).toMatch(/model.tokens: 2 .* at least 3/);
});

test.each<[string, (folder: string) => void]>([
  [
    'has no tokenizer.json or vocab.txt; set model.tokenizer',
    (at) => rmSync(join(at, 'vocab.txt')),
  ],
  ['has no [UNK]', (at) => writeFileSync(join(at, 'vocab.txt'), 'a\n')],
  ['cannot be used', (at) => writeJson(at, 'tokenizer.json', {})],
  ['is not valid JSON', (at) => writeFileSync(join(at, 'tokenizer.json'), '{"model"')],
  [
    'tokenizer_class: "BertJapaneseTokenizer" is not supported',
    (at) => writeJson(at, 'tokenizer_config.json', { tokenizer_class: 'BertJapaneseTokenizer' }),
  ],
])('says "%s"', async (problem, spoil) => {
  const folder = tiny('bert');
  spoil(folder);
  expect(await refusal(() => spell(folder, 'a'))).toContain(problem);
});
