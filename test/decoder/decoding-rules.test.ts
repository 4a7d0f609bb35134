import { describe, expect, test } from 'vitest';
import { run } from '../../src/index.js';
import { refusal, writeJson } from '../support/checkpoint-runs.js';
import { byteDecoder, tinyDecoder } from '../support/decoders.js';
import { recordedText } from '../support/text.js';

const { newTokens, cases, withTypes } = recordedText('decoding');
const row = (ids: number[]) => ({ shape: [1, ids.length], data: Float32Array.from(ids) });

function generate(settings: object, prompt: number[], options = {}, inputs = {}) {
  const checkpoint = tinyDecoder('gpt2');
  writeJson(checkpoint, 'generation_config.json', settings);
  const input = { input_ids: row(prompt), ...inputs };
  return run({ model: { checkpoint } }, { input, newTokens, on: 'reference', ...options });
}

test.each<{ settings: object; prompt: number[]; sequence: number[] }>(cases)(
  "greedy text is transformers' with $settings",
  async ({ settings, prompt, sequence }) => {
    expect((await generate(settings, prompt)).tensors.sequences).toEqual(row(sequence));
  },
);

test('the rules come from config.json where there is no generation_config.json', async () => {
  const [{ settings, prompt, sequence }] = cases;
  const spec = { model: { checkpoint: tinyDecoder('gpt2', settings) } };
  const input = { input_ids: row(prompt) };
  const { tensors } = await run(spec, { input, newTokens, on: 'reference' });
  expect(tensors.sequences).toEqual(row(sequence));
});

test('a banned token is never sampled', async () => {
  const settings = { suppress_tokens: Array.from({ length: 35 }, (_, id) => id) };
  const { tensors } = await generate(settings, [1], { temperature: 5 });
  expect(new Set(tensors.sequences.data.slice(1))).toEqual(new Set([35, 36]));
});

test("GPT-2's token types are used, and new tokens take the last one", async () => {
  const { settings, prompt, types, sequence, lastLogits } = withTypes;
  const { tensors } = await generate(settings, prompt, {}, { token_type_ids: row(types) });
  expect(tensors.sequences).toEqual(row(sequence));
  expect([...tensors.logits.data.slice(-lastLogits.length)]).toEqual(
    lastLogits.map((logit: number) => expect.closeTo(logit, 4)),
  );
});

test.each([
  ['cd', 'bcd'],
  ['ab', 'b'],
  [['a', 'e'], 'bcde'],
])('the stop string %j ends the text with its last token', async (stop_strings, text) => {
  const checkpoint = byteDecoder();
  // Each letter is followed by the next.
  const sequence_bias = [97, 98, 99, 100, 101].map((id) => [[id, id + 1], 100]);
  writeJson(checkpoint, 'generation_config.json', { sequence_bias, stop_strings });
  const options = { text: 'a', newTokens: 5, on: 'reference' } as const;
  expect((await run({ model: { checkpoint } }, options)).texts).toEqual([text]);
});

describe('what is not built', () => {
  test.each([
    { num_beams: 4 },
    { penalty_alpha: 0.6 },
    { guidance_scale: 1.5 },
    { dola_layers: 'high' },
    { force_words_ids: [[3]] },
    { watermarking_config: { bias: 2 } },
    { token_healing: true },
  ])('is refused, with a remedy that works: %j', async (settings) => {
    const [key] = Object.keys(settings);
    expect(await refusal(() => generate(settings, [1]))).toMatch(
      new RegExp(`${key}.* pass --temperature 0`),
    );
    const heard: string[] = [];
    const options = { temperature: 0, onProgress: (line: string) => heard.push(line) };
    const { tensors } = await generate(settings, [1], options);
    expect(tensors.sequences).toEqual((await generate({}, [1])).tensors.sequences);
    expect(heard).toEqual([expect.stringContaining(key)]);
  });

  test('does not keep logits from being computed', async () => {
    const { tensors } = await generate({ num_beams: 4 }, [1], { newTokens: undefined });
    expect(tensors.logits.shape).toEqual([1, 1, 37]);
  });
});

test.each([
  [{ repetition_penalty: 0 }, 'repetition_penalty: 0 is not above 0'],
  [{ forced_eos_token_id: 37 }, 'forced_eos_token_id'],
  [{ stop_strings: ['.'] }, 'stop_strings need a tokenizer.json'],
])('%j is refused', async (settings, problem) => {
  expect(await refusal(() => generate(settings, [1]))).toContain(problem);
});
