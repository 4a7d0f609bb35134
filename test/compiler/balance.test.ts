import { expect, test } from 'vitest';
import { relativeError } from '../../bench/attention-accuracy.js';
import {
  byModel,
  byReference,
  DECODERS,
  decoderProblem,
  type Edit,
  editedDecoder,
  INPUTS,
} from '../support/decoders.js';

const LLAMA = {
  ...DECODERS['llama-biased'],
  hidden_size: 64,
  intermediate_size: 96,
  tie_word_embeddings: false,
};

const edited = (edit: Edit, config: object = LLAMA) =>
  decoderProblem(
    { model: { checkpoint: editedDecoder(config, edit) }, hardware: { rows: 32, cols: 32 } },
    INPUTS,
  );

async function logitError(edit: Edit, config?: object): Promise<number> {
  const problem = await edited(edit, config);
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

test("a large channel in GPT-2's norms costs little", async () => {
  const config = { ...DECODERS.gpt2, n_embd: 64, n_head: 2 };
  // Its matrices are stored [inputs, outputs].
  const edit: Edit = (name, row, column, value) => {
    if (/ln_[12]/.test(name)) return column === 5 ? value * 32 : value;
    return /(c_attn|c_fc).weight/.test(name) && row === 5 ? value / 32 : value;
  };
  expect(await logitError(edit, config)).toBeLessThan(1.3 * (await logitError(unchanged, config)));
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
