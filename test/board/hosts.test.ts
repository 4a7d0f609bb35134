/** The generated hosts drive the Verilated RTL through its AXI ports. */
import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Tensor } from '../../src/support/files/tensor.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { seededTensors } from '../support/checkpoint.js';
import { editJson, scratchFolder, tiny, writeJson } from '../support/checkpoint-runs.js';
import { inPackage } from '../support/cli.js';
import { DECODERS, someIds, tinyDecoder } from '../support/decoders.js';
import { HOSTS, repeated, SimulatedBoard, tensorFile } from '../support/hosts.js';

const board = new SimulatedBoard({ engines: 2, rows: 4, cols: 8, tokenTile: 10, busBits: 128 });
const project = board.folder;
const GELU = { hidden_act: 'gelu' };

// A Llama with BERT's activation has the features of every model here.
beforeAll(async () => {
  const checkpoint = join(project, 'checkpoint');
  const sizes = { hidden_size: 32, intermediate_size: 96, num_hidden_layers: 1 };
  writeJson(checkpoint, 'config.json', { ...DECODERS.llama, ...sizes, ...GELU });
  await board.build({ checkpoint, tokens: 16 });
});
afterAll(() => board.remove());

function sentenceModel(): string {
  const folder = tiny('bert', { layers: 1 });
  const modules = ['Transformer', 'Pooling', 'Dense', 'Normalize'];
  writeJson(
    folder,
    'modules.json',
    modules.map((type) => ({ type, path: type })),
  );
  const pooling_mode = ['cls', 'max', 'mean', 'mean_sqrt_len_tokens', 'weightedmean', 'lasttoken'];
  writeJson(folder, 'Pooling/config.json', { pooling_mode });
  writeJson(folder, 'Dense/config.json', { out_features: 7 });
  const shapes = { 'linear.weight': [7, 24 * pooling_mode.length], 'linear.bias': [7] };
  writeTensors(join(folder, 'Dense/model.safetensors'), seededTensors(shapes));
  return folder;
}

/** A Llama with a tokenizer like GPT-2's, whose only tokens are the bytes. */
function textDecoder(): string {
  const folder = tinyDecoder('llama', { ...GELU, vocab_size: 256 });
  let spare = 256;
  const letters = Array.from({ length: 256 }, (_, byte) => {
    const isVisible = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
    return [String.fromCharCode(isVisible ? byte : spare++), byte];
  });
  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true };
  writeJson(folder, 'tokenizer.json', {
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: byteLevel,
    decoder: byteLevel,
    model: { type: 'BPE', vocab: Object.fromEntries(letters), merges: [] },
  });
  return folder;
}

const wave = (shape: number[], reach = 1): Tensor => ({
  shape,
  data: Float32Array.from(
    { length: shape.reduce((a, b) => a * b) },
    (_, at) => reach * Math.sin(at),
  ),
});

// Two share a tile, one takes several, and one is cut to model.tokens.
const TEXTS = ['The cat sat.', 'cat', 'a dog, the fox!', 'the quick brown fox jumps over it'];

describe("the hosts give the model's bits", () => {
  test('for sentence embeddings, on PYNQ too', async () => {
    const model = { checkpoint: sentenceModel(), tokens: 22 };
    const { want, cpp, python } = await board.expectTexts(model, TEXTS);
    expect(want.ids.map(({ length }) => length)).toEqual([6, 3, 12, 22]);
    const { data } = want.tensors.get('sentence_embedding') as Tensor;
    for (const lines of [cpp, python])
      expect(Number(lines[1].split(' ')[2])).toBeCloseTo(data[9], 5);
    await board.expectTensors('PYNQ', repeated('--text', TEXTS), want.tensors);
  });

  test.each([
    ['distilbert', 'classify', 2],
    ['roberta', 'classify', 7],
    ['bert', 'tokens', 9],
  ] as const)('for the labels of %s (%s, %i)', async (family, head, labels) => {
    const checkpoint = tiny(family, { head, labels, layers: 1 });
    if (family === 'roberta') editJson(checkpoint, 'config.json', GELU);
    const texts = ['the [PAD] cat', ...TEXTS.slice(1, 3)];
    const { want, cpp, python } = await board.expectTexts({ checkpoint, tokens: 14 }, texts);
    const lines = want.predictions?.map((each) =>
      [each]
        .flat()
        .map(({ label, probability }) => `${label} (${(100 * probability).toFixed(1)}%)`)
        .join(' '),
    );
    expect(cpp).toEqual(lines);
    expect(python).toEqual(lines);
  });

  test('for generated text, on PYNQ too', async () => {
    const model = { checkpoint: textDecoder(), tokens: 20 };
    const texts = ['Hi', 'Once upon a'];
    const { want, cpp, python } = await board.expectTexts(model, texts, 5);
    expect(cpp.map((line) => line.split(',').length)).toEqual([2 + 5, 11 + 5]);
    expect(python.join('\n')).toBe(want.texts?.join('\n'));
    await board.expectTensors(
      'PYNQ',
      [...repeated('--text', texts), '--new-tokens', '5'],
      want.tensors,
    );
  });

  test.each([
    ['mistral', { ...GELU, sliding_window: 6 }],
    ['gpt2', { activation_function: 'gelu' }],
  ])('for the decoder %s, up to its stop token', async (name, changes) => {
    const checkpoint = tinyDecoder(name, changes);
    const model = { checkpoint, tokens: 24 };
    const ids = someIds(13);
    const path = tensorFile('ids.npz', {
      input_ids: { shape: [1, 13], data: Float32Array.from(ids) },
    });
    const unstopped = await board.onModel(model, { kind: 'tensors', path }, 8);
    const stop = unstopped.tensors.get('sequences')?.data[13 + 5];
    editJson(checkpoint, 'config.json', { eos_token_id: stop });
    await board.compile(model);
    for (const newTokens of [undefined, 8]) {
      const { tensors } = await board.onModel(model, { kind: 'tensors', path }, newTokens);
      const words = ['--no-self-test', '--ids', String(ids)];
      if (newTokens) words.push('--new-tokens', String(newTokens));
      if (newTokens) expect(tensors.get('sequences')?.shape[1]).toBeLessThan(13 + 8);
      for (const host of HOSTS) await board.expectTensors(host, words, tensors);
    }
  });

  test.each([
    [
      'an image',
      () => ({ checkpoint: tiny('vit', { head: 'classify', layers: 1 }) }),
      [2, 3, 8, 12],
    ],
    ['bare attention', () => ({ kind: 'attention', heads: 2, dim: 14, tokens: 19 }), [2, 19, 14]],
    [
      'a window, with no batch axis',
      () => ({ kind: 'attention', heads: 3, dim: 12, tokens: 27, window: 5 }),
      [27, 12],
    ],
    ['a causal batch', () => ({ kind: 'attention', heads: 1, dim: 8, causal: true }), [3, 5, 8]],
  ])('for the tensors of %s', async (_, makeModel, shape) => {
    const model = makeModel();
    await board.compile(model);
    const path = tensorFile('in.npy', { x: wave(shape, 3) });
    const { tensors } = await board.onModel(model, { kind: 'tensors', path });
    for (const host of HOSTS) {
      await board.expectTensors(host, ['--no-self-test', '--input', path], tensors);
    }
  });

  const flagsOf = (...rows: string[]): Tensor => ({
    shape: [rows.length, rows[0].length],
    data: Float32Array.from(rows.join(''), Number),
  });

  test('for ids with token types and any padding, in Python', async () => {
    const model = { checkpoint: sentenceModel(), tokens: 8 };
    await board.compile(model);
    const path = tensorFile('in.npz', {
      input_ids: flagsOf('26731', '11283', '26193'),
      token_type_ids: flagsOf('00110', '00001', '01011'),
      attention_mask: flagsOf('11110', '00111', '11010'),
    });
    const { tensors } = await board.onModel(model, { kind: 'tensors', path });
    await board.expectTensors('Python', ['--no-self-test', '--input', path], tensors);
  });

  test('for a window over masked tokens, in Python', async () => {
    const model = { kind: 'attention', heads: 1, dim: 8, tokens: 20, window: 4 };
    await board.compile(model);
    const path = tensorFile('in.npz', {
      hidden_states: wave([3, 20, 8]),
      attention_mask: flagsOf(
        '11011100001111101111',
        '00000000100101100000',
        '10000000000000000011',
      ),
    });
    const { tensors } = await board.onModel(model, { kind: 'tensors', path });
    await board.expectTensors('Python', ['--no-self-test', '--input', path], tensors);
  });
});

describe.each(HOSTS)('the %s host', (host) => {
  const SMALL = { kind: 'attention', heads: 2, dim: 8, tokens: 4 };

  async function expectFailure(words: string[], code: number, message: RegExp, env = {}) {
    const { exitCode, stderr } = await board.run(host, words, env);
    expect([exitCode, stderr]).toEqual([code, expect.stringMatching(message)]);
  }

  /** A copy of the vectors, in which one byte of one file is changed. */
  function spoiled(file: string, at: number): string[] {
    const folder = scratchFolder();
    cpSync(join(project, 'vectors'), folder, { recursive: true });
    const bytes = readFileSync(join(folder, file));
    bytes[at] ^= 0x40;
    writeFileSync(join(folder, file), bytes);
    return ['--vectors', folder];
  }

  test('prints the status, and does not hang, when memory fails', async () => {
    await board.compile(SMALL);
    await expectFailure([], 1, /reported a fault: status 0x.*readError/s, {
      SIM_MEMORY: 'failing',
    });
    await expectFailure(['--timeout', '0.2'], 1, /timed out: status 0x0, after 0 commands/, {
      SIM_MEMORY: 'silent',
    });
  });

  test('refuses files for other hardware, of another version, or cut off', async () => {
    await board.compile(SMALL);
    const [version, signature, contents] = [8, 12, 24];
    for (const file of ['program.bin', 'weights1.bin', 'host.bin', 'launches.bin']) {
      await expectFailure(
        spoiled(file, signature),
        2,
        new RegExp(`${file} was made for other hardware`),
      );
    }
    await expectFailure(spoiled('host.bin', version), 2, /another format or version/);
    await expectFailure(spoiled('weights0.bin', contents + 40), 1, /self-test failed: \d+ of \d+/);
    await expectFailure(spoiled('program.bin', contents + 60), 1, /badCommand/);
    truncateSync(join(project, 'vectors/weights1.bin'), 100);
    await expectFailure([], 2, /weights1.bin is cut off/);
    rmSync(join(project, 'vectors/weights1.bin'));
  });

  test('names a form that it cannot plan, but passes its self-test', async () => {
    await board.compile({ kind: 'core', heads: 2, headDim: 4, tokens: 6, window: [2, 3] });
    expect((await board.run(host, [])).stderr).toMatch(/self-test passed/);
    const path = tensorFile('in.npy', { x: wave([1, 2, 8]) });
    await expectFailure(['--input', path], 2, /cannot plan launches for model.kind: core/);
  });

  test('refuses input that the model cannot take', async () => {
    const quick = (...words: string[]) => ['--no-self-test', ...words];
    await board.compile(SMALL);
    const input = (tensor: Tensor) => quick('--input', tensorFile('in.npy', { x: tensor }));
    await expectFailure(input(wave([1, 5, 8])), 2, /5 tokens, and model.tokens is 4/);
    await expectFailure(input(wave([1, 2, 9])), 2, /hidden_states .*8/);
    await expectFailure(input(wave([1, 2, 8], Number.NaN)), 2, /outside the wide range/);
    await expectFailure(quick('--ids', '1'), 2, /takes hidden_states, not input_ids/);
    await board.compile({ checkpoint: tiny('bert', { layers: 1 }), tokens: 4 });
    await expectFailure(quick('--ids', '2,64'), 2, /has 64 words, and none is numbered 64/);
    await expectFailure(quick('--ids', '2', '--new-tokens', '1'), 2, /needs a decoder/);
  });
});

test('the Python module gives labels, also after Ctrl-C, and refuses other hardware', async () => {
  const model = { checkpoint: tiny('bert', { head: 'classify', layers: 1 }), tokens: 8 };
  await board.compile(model);
  const words = [inPackage('test/board/use_module.py'), board.library];
  const { stdout, stderr } = await board.start('python3', words, { PYTHONPATH: 'host' });
  const want = await board.onModel(model, { kind: 'texts', texts: ['the cat'] });
  const [{ label, probability }] = want.predictions?.flat() ?? [];
  expect(stdout.split('\n'), stderr).toEqual([
    expect.stringContaining('still busy with an earlier run'),
    `${label} ${probability.toFixed(5)}`,
    expect.stringContaining('board has other hardware (signature 0x7,'),
  ]);
});

test('the XRT program and library compile and link, and the header is C', async () => {
  await execa('make', ['-C', join(project, 'host'), 'CXXFLAGS=-Wall -Wextra -Werror']);
  const { exitCode, stderr } = await board.start('host/build/tiny_host', []);
  expect([exitCode, stderr]).toEqual([
    2,
    expect.stringMatching(/--bitstream is missing|Cannot read/),
  ]);
  const source = '#include "host/tiny_registers.h"\nunsigned signature = TINY_SIGNATURE;\n';
  const flags = ['-std=c89', '-pedantic-errors', '-fsyntax-only', '-I.', '-xc', '-'];
  await execa('gcc', flags, { cwd: project, input: source });
});
