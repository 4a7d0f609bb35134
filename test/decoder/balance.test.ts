import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Tensor } from '../../src/support/files/tensor.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import {
  byModel,
  byReference,
  configFolder,
  DECODERS,
  decoderProblem,
  decoderTensors,
  INPUTS,
} from '../support/decoders.js';

type Edit = (name: string, row: number, column: number, value: number) => number;

const relativeError = (got: Float32Array, want: Float32Array) =>
  Math.hypot(...want.map((x, i) => x - got[i])) / Math.hypot(...want);

/** A vector is one row. */
function edited(edit: Edit) {
  const config = {
    ...DECODERS['llama-biased'],
    hidden_size: 64,
    intermediate_size: 96,
    tie_word_embeddings: false,
  };
  const tensors = [...decoderTensors(config)].map(([name, { shape, data }]): [string, Tensor] => {
    const width = shape[shape.length - 1];
    const values = data.map((value, at) => edit(name, Math.floor(at / width), at % width, value));
    return [name, { shape, data: values }];
  });
  const checkpoint = configFolder(config);
  writeTensors(join(checkpoint, 'model.safetensors'), new Map(tensors));
  return decoderProblem({ model: { checkpoint }, hardware: { rows: 32, cols: 32 } }, INPUTS);
}

async function logitError(edit: Edit): Promise<number> {
  const problem = await edited(edit);
  return relativeError(byModel(problem).logits.data, byReference(problem).logits.data);
}

const unchanged: Edit = (_name, _row, _column, value) => value;

/** Makes one channel 32 times as large, and the weights that read it as much smaller. */
const outlier =
  (maker: RegExp, readers: RegExp): Edit =>
  (name, row, column, value) => {
    const made = name.endsWith('proj.weight') ? row : column;
    if (maker.test(name)) return made === 5 ? value * 32 : value;
    return readers.test(name) && column === 5 ? value / 32 : value;
  };

const OUTLIERS = {
  'the attention norm': outlier(/input_layernorm/, /[qkv]_proj.weight/),
  'the FFN norm': outlier(/post_attention_layernorm/, /(gate|up)_proj.weight/),
  "the FFN's inner layer": outlier(/up_proj/, /down_proj.weight/),
  'the last norm': outlier(/model.norm/, /lm_head/),
};

test.each(Object.entries(OUTLIERS))('a large channel in %s costs little', async (_, edit) => {
  expect(await logitError(edit)).toBeLessThan(1.3 * (await logitError(unchanged)));
});

test.each<[string, Edit]>([
  ['a gamma of zero', (name, _, column, value) => (/norm/.test(name) && column < 40 ? 0 : value)],
  [
    'inputs that nothing reads',
    (name, _, column, value) => (/proj|head/.test(name) && column < 40 ? 0 : value),
  ],
  ['an FFN of zeros', (name, _row, _column, value) => (/mlp/.test(name) ? 0 : value)],
])('%s is balanced too', async (_, edit) => {
  expect(await logitError(edit)).toBeLessThan(0.04);
});

test('a NaN is blamed on its own tensor', async () => {
  const problem = edited((name, row, column, value) =>
    name === 'model.layers.1.mlp.down_proj.weight' && row === 3 && column === 4
      ? Number.NaN
      : value,
  );
  await expect(problem.then(byModel)).rejects.toThrow(/1.*down.*NaN/);
});
