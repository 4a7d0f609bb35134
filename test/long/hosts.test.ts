/** The hosts on the Verilated RTL, with real checkpoints and with random models and batches. */
import { expect, onTestFinished, test } from 'vitest';
import { Dice } from '../../bench/random-specs.js';
import { InputError } from '../../src/support/errors.js';
import type { Tensor } from '../../src/support/files/tensor.js';
import { HOSTS, SimulatedBoard, tensorFile } from '../support/hosts.js';

async function boardFor(model: Record<string, unknown>, hardware: object): Promise<SimulatedBoard> {
  const board = new SimulatedBoard(hardware);
  onTestFinished(() => board.remove());
  await board.build(model);
  return board;
}

const KV260 = { device: 'kv260', engines: 1, rows: 16, cols: 16, tokenTile: 16 };
const QUICK = '--no-self-test';

test("DistilBERT gives a label, and MiniLM an embedding on DistilBERT's hardware", async () => {
  const checkpoint = 'distilbert/distilbert-base-uncased-finetuned-sst-2-english';
  const classifier = { checkpoint, tokens: 16 };
  const board = await boardFor(classifier, KV260);
  const reviews = ['A wonderful film!', 'Dull, clichéd.'];
  const { cpp, python } = await board.expectTexts(classifier, reviews, { flags: [QUICK] });
  expect(python.map((line) => line.split(' ')[0])).toEqual(['POSITIVE', 'NEGATIVE']);
  expect(cpp).toEqual(python);

  const embedder = { checkpoint: 'sentence-transformers/all-MiniLM-L6-v2', tokens: 16 };
  const embedded = await board.expectTexts(embedder, ['A naïve sentence, in 東京.']);
  expect(embedded.python[0].split(' ')).toHaveLength(384);
});

test('GPT-2 continues a text', async () => {
  const model = { checkpoint: 'openai-community/gpt2', tokens: 16 };
  const board = await boardFor(model, { ...KV260, device: 'u280' });
  const { python } = await board.expectTexts(model, ['The United States'], {
    newTokens: 2,
    flags: [QUICK],
  });
  expect(python).toEqual([expect.stringMatching(/^ \w+ \w+/)]);
});

function randomModel(dice: Dice) {
  const heads = dice.between(1, 5);
  const block = {
    kind: 'block',
    ffn: dice.between(1, 90),
    layers: dice.between(1, 3),
    normFirst: dice.pick(false, true),
    finalNorm: dice.pick(false, true),
  };
  return {
    ...dice.pick<object>({ kind: 'attention' }, block),
    heads,
    dim: heads * dice.between(2, 16),
    tokens: dice.between(1, 70),
    causal: dice.pick(false, true),
    window: dice.pick(undefined, dice.between(1, 30)),
    seed: dice.between(0, 999),
  };
}

const filled = (shape: number[], valueAt: (index: number) => number): Tensor => ({
  shape,
  data: Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => valueAt(at)),
});

test('random models that fit one hardware give their own bits on it', async () => {
  const largest = { kind: 'block', heads: 3, dim: 48, ffn: 96, causal: true };
  const board = await boardFor(largest, { engines: 3, rows: 8, cols: 4, tokenTile: 21 });
  const dice = new Dice(1);
  for (let fitted = 0; fitted < 40; ) {
    const model = randomModel(dice);
    try {
      await board.compile(model);
    } catch (error) {
      if (error instanceof InputError && error.message.includes('does not fit')) continue;
      throw error;
    }
    fitted++;
    const [batch, tokens] = [dice.between(1, 4), dice.between(1, model.tokens)];
    const hidden_states = filled([batch, tokens, model.dim], () => 4 * dice.share() - 2);
    const kept = dice.between(0, tokens - 1);
    const attention_mask = filled([batch, tokens], (at) =>
      Number(at % tokens === kept || dice.share() < 0.6),
    );
    const paths = {
      'C++': tensorFile('in.npy', { hidden_states }),
      Python: tensorFile('in.npz', { hidden_states, attention_mask }),
    };
    for (const host of HOSTS) {
      const { tensors } = await board.onModel(model, { kind: 'tensors', path: paths[host] });
      const words = ['--input', paths[host], ...(host === 'C++' ? [] : [QUICK])];
      await board.expectTensors(host, words, tensors);
    }
  }
});
