/** Whatever a file holds, each parser gives the right values or a message, and never crashes. */
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { openModel } from '../../src/frontend/open.js';
import { loadSpec, parseSpec } from '../../src/frontend/spec/spec.js';
import { readImage } from '../../src/support/files/image.js';
import { readJson } from '../../src/support/files/json.js';
import { coordinates, elementCount } from '../../src/support/files/tensor.js';
import { readText } from '../../src/support/files/text.js';
import { fixture, readAll, scratchFolder, tiny } from '../support/checkpoint-runs.js';
import { inPackage } from '../support/cli.js';
import { DECODERS } from '../support/decoders.js';
import { fuzzRuns, mutationsOf, unlessRefused } from '../support/fuzz.js';
import { npyHeader, safetensorsHeader } from '../support/sparse-files.js';

/** Calls `check` with each value, and a function that saves a file for it. */
function fuzz<Value>(
  values: fc.Arbitrary<Value>,
  runs: number,
  check: (value: Value, save: (contents: string | Uint8Array) => string) => unknown,
  path = join(scratchFolder(), 'file'),
): Promise<void> {
  function save(contents: string | Uint8Array): string {
    writeFileSync(path, contents);
    return path;
  }
  const property = fc.asyncProperty(values, async (value) => {
    await check(value, save);
  });
  return fc.assert(property, fuzzRuns(runs));
}

const bytesOf = (name: string): Buffer => readFileSync(fixture(name));

test('a NumPy array of any type, order and shape reads back, alone or in an archive', () => {
  const setters = {
    ...{ i1: 'Int8', u1: 'Uint8', i2: 'Int16', u2: 'Uint16', i4: 'Int32', u4: 'Uint32' },
    ...{ i8: 'BigInt64', u8: 'BigUint64', f4: 'Float32', f8: 'Float64' },
  } as const;
  const arrays = fc.record({
    type: fc.constantFrom(...(Object.keys(setters) as (keyof typeof setters)[])),
    shape: fc.array(fc.nat(3), { maxLength: 4 }),
    little: fc.boolean(),
    fortran: fc.boolean(),
    level: fc.constantFrom(undefined, 0, 9),
  });
  return fuzz(arrays, 200, ({ type, shape, little, fortran, level }, save) => {
    const data = Float32Array.from({ length: elementCount(shape) }, (_, i) =>
      type[0] === 'u' ? i : i - 40,
    );
    const size = Number(type[1]);
    const view = new DataView(new ArrayBuffer(data.length * size));
    for (const [index, value] of data.entries()) {
      const byColumn = coordinates(index, shape).reduceRight(
        (sum, at, axis) => sum * shape[axis] + at,
        0,
      );
      const setter = setters[type];
      const raw = setter.startsWith('Big') ? BigInt(value) : value;
      view[`set${setter}`]((fortran ? byColumn : index) * size, raw as never, little);
    }
    const header = npyHeader((little ? '<' : '>') + type, shape, fortran);
    const npy = Buffer.concat([header, new Uint8Array(view.buffer)]);
    const file = level === undefined ? npy : zipSync({ 'arr_0.npy': npy }, { level });
    expect(readAll(save(file))).toEqual({ arr_0: { shape, data } });
  });
});

test.each(['deflated.npz', 'zip64.npz'])('damage to %s never gives other values', (name) => {
  const saved = new Set(
    Object.values(readAll(fixture(`tensors/${name}`))).map((t) => JSON.stringify(t)),
  );
  return fuzz(mutationsOf(bytesOf(`tensors/${name}`)), 200, async (bytes, save) => {
    for (const tensor of Object.values((await unlessRefused(() => readAll(save(bytes)))) ?? {})) {
      expect(saved).toContain(JSON.stringify(tensor));
    }
  });
});

async function expectWholeTensors(path: string): Promise<void> {
  for (const { shape, data } of Object.values((await unlessRefused(() => readAll(path))) ?? {})) {
    expect(data).toHaveLength(elementCount(shape));
  }
}

test.each(['version-2.npy', 'types.safetensors'])('damage to %s', (name) =>
  fuzz(mutationsOf(bytesOf(`tensors/${name}`)), 300, (bytes, save) =>
    expectWholeTensors(save(bytes)),
  ),
);

test('any .safetensors header', () => {
  const size = fc.oneof(fc.nat(8), fc.constantFrom(-1, 0.5, 2 ** 32, 2 ** 53 - 1, 1e300));
  const entry = fc.record({
    dtype: fc.constantFrom('F32', 'BF16', 'U8', 'I64', 'constructor', 7),
    shape: fc.array(size, { maxLength: 3 }),
    data_offsets: fc.tuple(size, size),
  });
  const headers = fc.dictionary(fc.string(), fc.oneof(entry, fc.jsonValue()), { maxKeys: 1 });
  return fuzz(headers, 500, (header, save) =>
    expectWholeTensors(save(Buffer.concat([safetensorsHeader(header), Buffer.alloc(8)]))),
  );
});

test('damage to the chunks of a PNG never gives other pixels', async () => {
  const saved = await readImage(fixture('images/palette.png'));
  return fuzz(mutationsOf(bytesOf('images/palette.png')), 200, async (bytes, save) => {
    expect((await unlessRefused(() => readImage(save(bytes)))) ?? saved).toEqual(saved);
  });
});

test('any EXIF data leaves a JPEG readable', async () => {
  const jpeg = bytesOf('images/turned-6.jpg');
  const start = jpeg.indexOf('Exif\0\0') + 6;
  const length = jpeg.readUInt16BE(start - 8) - 8;
  const { rgb } = await readImage(fixture('images/turned-6.jpg'));
  return fuzz(mutationsOf(jpeg.subarray(start, start + length)), 100, async (exif, save) => {
    const bytes = Buffer.from(jpeg);
    exif.copy(bytes, start, 0, length);
    expect((await readImage(save(bytes))).rgb).toHaveLength(rgb.length);
  });
});

test('any lines read back in any Unicode encoding and line end', () => {
  const lines = fc.array(fc.string({ unit: 'grapheme' }));
  const files = fc.tuple(lines, fc.constantFrom('\n', '\r\n', '\r'), fc.nat(3));
  return fuzz(files, 200, ([lines, end, encoding], save) => {
    const text = lines.join(end);
    const utf16 = (): Buffer => Buffer.from(`\ufeff${text}`, 'utf16le');
    const contents = [text, `\ufeff${text}`, utf16(), utf16().swap16()][encoding];
    expect(readText(save(contents))).toBe(lines.join('\n'));
  });
});

test("Python's NaN changes no other value of a JSON file", () => {
  const text = fc
    .array(fc.constantFrom('NaN', 'Infinity', '"', '\\', 'a'))
    .map((parts) => parts.join(''));
  return fuzz(fc.array(fc.oneof(text, fc.jsonValue())), 200, (values, save) => {
    const json = JSON.stringify(values);
    expect(readJson(save(`[NaN, ${json}]`), z.unknown())).toEqual(['NaN', JSON.parse(json)]);
  });
});

test('any text as a spec', () => {
  const marks = [
    ...'\n\t :-[]{},#"\'|>?%@`\\\u00a0',
    '&a ',
    '*a',
    '<<: ',
    '!!set ',
    '!!binary ',
    '//',
    '---',
    '__proto__',
    '.nan',
  ];
  const pieces = fc.constantFrom(...marks.map((mark) => Buffer.from(mark)));
  const spec = readFileSync(inPackage('examples/block-ecp5.yaml'));
  return fuzz(mutationsOf(spec, pieces), 500, async (bytes, save) => {
    const loaded = await unlessRefused(() => loadSpec(save(bytes)));
    if (loaded) expect(loaded.model.kind).toBe('block');
  });
});

test('any value under any key of config.json', () => {
  const encoders = (['bert', 'roberta', 'distilbert', 'vit'] as const).map((family) =>
    JSON.parse(readFileSync(join(tiny(family), 'config.json'), 'utf8')),
  );
  const configs = [...encoders, ...Object.values(DECODERS)];
  const keys = [...new Set(configs.flatMap(Object.keys))];
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.nat(9),
    fc.constantFrom(1e9, { toString: 1 }, { 0: { toString: 1 } }),
  );
  const edits = fc.tuple(fc.constantFrom(...configs), fc.constantFrom(...keys), value);
  const path = join(scratchFolder(), 'config.json');
  const spec = parseSpec({ model: { checkpoint: dirname(path) } }, '.');
  return fuzz(
    edits,
    300,
    async ([config, key, value], save) => {
      save(JSON.stringify({ ...config, [key]: value }));
      const shape = (await unlessRefused(() => openModel(spec)))?.graph.shape;
      for (const size of shape ? [shape.dim, shape.headDim, shape.kvHeads, shape.tokens] : []) {
        expect(Number.isInteger(size) && size > 0).toBe(true);
      }
    },
    path,
  );
});
