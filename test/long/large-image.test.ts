/** A weight image over 4 GB. It needs 7 GB of memory, and 5 GB in TMPDIR. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { randomSequence } from '../../src/frontend/random.js';
import { readRange } from '../../src/support/files/reading.js';
import { elementCount } from '../../src/support/files/tensor.js';
import { expectClose, readAll, scratchFolder } from '../support/checkpoint-runs.js';
import { attnforgeJson, specFile } from '../support/cli.js';
import { configFolder, idsInput, llamaShapes, someIds } from '../support/decoders.js';
import { describeCost, measured } from '../support/measured.js';
import { safetensorsHeader, writeSparse } from '../support/sparse-files.js';

/** With 7B Llama's widths, the last of these starts past 4 GB. */
const LAYERS = 22;
const BF16_BYTES = 2;

/** Repeats with a prime period, so that no two rows are alike. */
function seededBf16(name: string, shape: readonly number[]): Buffer {
  const random = randomSequence(1, name);
  const [centre, reach] = shape.length > 1 ? [0, Math.sqrt(3 / shape[1])] : [1, 0.25];
  const period = Float32Array.from(
    { length: 100_003 },
    (_, i) => centre + reach * (2 * random(i) - 1),
  );
  const codes = Uint16Array.from(new Uint32Array(period.buffer), (bits) => bits >>> 16);
  return Buffer.alloc(elementCount(shape) * BF16_BYTES, new Uint8Array(codes.buffer));
}

/** Every layer but the last is zeros and changes nothing, so any depth gives the same outputs. */
function llamaSpec(layers: number): string {
  const config = {
    ...{ model_type: 'llama', hidden_size: 4096, intermediate_size: 11_008, vocab_size: 512 },
    ...{ num_attention_heads: 32, num_key_value_heads: 32, num_hidden_layers: layers },
  };
  const entries: Record<string, object> = {};
  const pieces: [number, Buffer][] = [];
  let end = 0;
  for (const [name, shape] of Object.entries(llamaShapes(config))) {
    const start = end;
    end += elementCount(shape) * BF16_BYTES;
    entries[name] = { dtype: 'BF16', shape, data_offsets: [start, end] };
    const role = name.replace(`layers.${layers - 1}.`, '');
    if (!role.includes('layers.')) pieces.push([start, seededBf16(role, shape)]);
  }
  const header = safetensorsHeader(entries);
  const checkpoint = configFolder(config);
  writeSparse(join(checkpoint, 'model.safetensors'), header.length + end, [
    [0, header],
    ...pieces.map(([start, bytes]) => [header.length + start, bytes] as const),
  ]);
  return specFile({ model: { checkpoint, tokens: 8 }, hardware: { engines: 1, rows: 32 } });
}

test('an image over 4 GB is run and generated in 1.5 times its size plus 500 MB', async () => {
  const [deep, shallow] = [llamaSpec(LAYERS), llamaSpec(1)];
  const folder = scratchFolder();
  const input = ['--input', (idsInput(someIds(3)) as { path: string }).path];
  const imageBytes = async (spec: string): Promise<number> =>
    (await attnforgeJson(['estimate', spec])).images.weightBytes;
  const [deepBytes, shallowBytes] = [await imageBytes(deep), await imageBytes(shallow)];
  expect(deepBytes - shallowBytes).toBeGreaterThan(2 ** 32);

  async function within(...words: string[]): Promise<void> {
    const { exitCode, stderr, ...cost } = await measured([...words, ...input]);
    console.log(`${words[0]}, ${words[1] === deep ? LAYERS : 1} layers: ${describeCost(cost)}`);
    expect(exitCode, stderr).toBe(0);
    expect(cost.peakBytes).toBeLessThan(
      1.5 * (words[1] === deep ? deepBytes : shallowBytes) + 500e6,
    );
  }
  async function outputs(spec: string) {
    const path = join(scratchFolder(), 'out.npz');
    await within('run', spec, '--on', 'model', '--output', path);
    return readAll(path);
  }
  console.log(`image: ${Math.round(deepBytes / 1e6)} MB`);

  const want = await outputs(shallow);
  const floatPath = join(folder, 'float.npz');
  await attnforgeJson(['run', shallow, '--on', 'reference', '--output', floatPath, ...input]);
  // Logits have a variance of one.
  expectClose(want.logits, readAll(floatPath).logits, 0.2);
  expect(await outputs(deep)).toEqual(want);

  async function vectors(spec: string) {
    const out = scratchFolder();
    await within('generate', spec, '--out', out);
    const image = join(out, 'vectors/weights0.bin');
    const { size } = statSync(image);
    const expected = join(out, 'vectors/expected.bin');
    return {
      size,
      // Of the last layer and the head.
      tail: readRange(image, size - 2 ** 24, 2 ** 24),
      expected: readRange(expected, 0, statSync(expected).size),
    };
  }
  const [small, large] = [await vectors(shallow), await vectors(deep)];
  expect(large.size - small.size).toBe(deepBytes - shallowBytes);
  expect(large.tail.equals(small.tail)).toBe(true);
  expect(large.expected).toEqual(small.expected);
});
