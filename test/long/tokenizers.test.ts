import { expect, test } from 'vitest';
import { loadTextEncoder } from '../../src/runtime/processing/tokenizer.js';
import { idsInPython, recordedText, withTokenizer } from '../support/text.js';

const { texts, models } = recordedText('awkward');

test.each<{ name: string; ids: number[][] }>(models)(
  "$name gives transformers' ids for 200 awkward strings, here and in a project",
  async ({ name, ids }) => {
    const { encode, definition } = await loadTextEncoder((await withTokenizer(name)).workload);
    expect(texts).toHaveLength(200);
    for (const [index, text] of texts.entries()) {
      expect((await encode(text)).ids, JSON.stringify(text)).toEqual(ids[index]);
    }
    expect(await idsInPython(definition, texts)).toEqual(ids);
  },
);
