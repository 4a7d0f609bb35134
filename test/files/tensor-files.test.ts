import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { NAMELESS, openTensors, writeTensors } from '../../src/support/files/tensor-files.js';
import { writeAtomically } from '../../src/support/files/writing.js';
import { zipOf } from '../support/archives.js';
import {
  fixture,
  readAll,
  refusal,
  scratchFile,
  scratchFolder,
} from '../support/checkpoint-runs.js';
import { npyHeader, safetensorsHeader } from '../support/sparse-files.js';

const counting = (value: (index: number) => number) => ({
  shape: [2, 3, 4],
  data: Float32Array.from({ length: 24 }, (_, index) => value(index)),
});

/** By the first word of a tensor's name in the fixtures. */
const RECORDED = {
  signed: counting((index) => index - 12),
  unsigned: counting((index) => index),
  odd: counting((index) => index % 2),
  [NAMELESS]: counting((index) => index - 12),
};

const FILES = [
  ['deflated.npz', 20],
  ['zip64.npz', 2],
  ['version-2.npy', 1],
  ['types.safetensors', 10],
] as const;

const bytesOf = (file: string): Buffer => readFileSync(fixture(`tensors/${file}`));

const safetensors = (header: object, data: Uint8Array): string =>
  scratchFile('t.safetensors', Buffer.concat([safetensorsHeader(header), data]));

describe.each(FILES)('%s', (file, count) => {
  test('gives the values that Python saved', () => {
    const tensors = Object.entries(readAll(fixture(`tensors/${file}`)));
    expect(tensors).toHaveLength(count);
    for (const [name, tensor] of tensors) {
      expect(tensor, name).toEqual(RECORDED[name.split(' ')[0] as keyof typeof RECORDED]);
    }
  });

  test('gives part of a tensor', () => {
    for (const { read } of openTensors(fixture(`tensors/${file}`)).values()) {
      expect(read(5, 9)).toEqual(read().slice(5, 9));
    }
  });

  test.each([0.02, 0.5, 0.99])('is refused when only %f of it is there', async (share) => {
    const whole = bytesOf(file);
    const path = scratchFile(file, whole.subarray(0, Math.max(9, whole.length * share)));
    expect(await refusal(() => openTensors(path))).toContain('is cut off or damaged');
  });
});

test('decodes the corners of F16, from data that is not aligned', () => {
  const codes = Uint16Array.of(0x0001, 0x03ff, 0x0400, 0x7bff, 0x8000, 0xfc00, 0x7e00);
  const data = Buffer.concat([Buffer.of(0), new Uint8Array(codes.buffer)]);
  const path = safetensors({ x: { dtype: 'F16', shape: [7], data_offsets: [1, 15] } }, data);
  const values = [2 ** -24, 1023 * 2 ** -24, 2 ** -14, 65504, -0, -Infinity, Number.NaN];
  expect([...readAll(path).x.data]).toEqual(values);
});

test('refuses a type it does not know only when that tensor is read', async () => {
  const header = { x: { dtype: 'C64', shape: [1], data_offsets: [0, 8] } };
  const tensors = openTensors(safetensors(header, Buffer.alloc(8)));
  expect(await refusal(() => tensors.get('x')?.read())).toContain('x has type C64');
});

test.each([
  ['F8_E4M3', [0x01, 0x38, 0x78, 0xfe, 0x7f, 0xff], [2 ** -9, 1, 256, -448, NaN, NaN]],
  ['F8_E5M2', [0x01, 0x3c, 0x7b, 0xfc, 0x7d, 0x80], [2 ** -16, 1, 57344, -Infinity, NaN, -0]],
])('decodes the corners of %s', (dtype, codes, values) => {
  const path = safetensors({ x: { dtype, shape: [6], data_offsets: [0, 6] } }, Buffer.from(codes));
  expect([...readAll(path).x.data]).toEqual(values);
});

describe('an archive', () => {
  const array = bytesOf('float32.npy');

  test('may hold strings and objects that are not used', async () => {
    const texts = Buffer.concat([npyHeader('<U1', [1]), Buffer.alloc(4)]);
    const members = { 'x.npy': array, 'texts.npy': texts, 'ids.npy': bytesOf('objects.npy') };
    const tensors = openTensors(scratchFile('x.npz', zipSync(members)));
    expect(tensors.get('x')?.read()).toEqual(RECORDED.signed.data);
    expect(await refusal(() => tensors.get('texts')?.read())).toContain('values of type <U1');
  });

  test.each([0, 1, 9] as const)('gives a member of many pieces, at level %i', (level) => {
    const data = Float32Array.from({ length: 300_000 }, (_, index) => Math.sin(index));
    const npy = Buffer.concat([npyHeader('<f4', [data.length]), new Uint8Array(data.buffer)]);
    const read = readAll(scratchFile('x.npz', zipSync({ 'x.npy': npy }, { level }))).x.data;
    expect(Buffer.from(read.buffer).equals(Buffer.from(data.buffer))).toBe(true);
  });

  test('is refused when one bit of a value has changed', async () => {
    const bytes = Buffer.from(zipSync({ 'x.npy': array }, { level: 0 }));
    bytes[bytes.indexOf('PK\x01\x02') - 1] ^= 1;
    expect(await refusal(() => readAll(scratchFile('x.npz', bytes)))).toContain('or damaged');
  });

  test('is refused when it is compressed with bzip2', async () => {
    const bytes = zipOf([{ name: 'x.npy', packed: array, size: 999, method: 12 }]);
    expect(await refusal(() => readAll(scratchFile('x.npz', bytes)))).toContain('numpy.savez');
  });

  test("puts nothing on disk, whatever its members' names", () => {
    const folder = scratchFolder();
    const path = join(folder, 'inner/x.npz');
    writeAtomically(path, zipSync({ '../x.npy': array, [join(folder, 'y.npy')]: array }));
    expect(Object.keys(readAll(path))).toEqual(['../x', join(folder, 'y')]);
    expect(readdirSync(folder, { recursive: true })).toEqual(['inner', 'inner/x.npz']);
  });
});

test.each([
  ['is a pickle', bytesOf('pickle.bin')],
  ['is a pickle', Buffer.from('\x80\x02}q\x00.', 'latin1')],
  ['holds pickled Python objects', bytesOf('objects.npy')],
  ['is a Git LFS pointer', 'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n'],
  ['is not a tensor file', '1,2,3\n4,5,6\n'],
  ['is a web page', '<!DOCTYPE html>\n<html>'],
  ['is empty', ''],
])('says that a file %s', async (cause, contents) => {
  const path = scratchFile('x.safetensors', contents);
  expect(await refusal(() => openTensors(path))).toContain(`${path} ${cause}`);
});

describe('writing', () => {
  const several = new Map([
    ['output', RECORDED.signed],
    ['logits', { shape: [1], data: Float32Array.of(7, 0.1).subarray(1) }],
  ]);

  test.each(['out.npz', 'new folder/OUT.SAFETENSORS'])('%s reads back', (file) => {
    const path = join(scratchFolder(), file);
    writeTensors(path, several);
    expect(readAll(path)).toEqual(Object.fromEntries(several));
  });

  test('a .npy file has the bytes that NumPy writes', () => {
    const path = join(scratchFolder(), 'out.npy');
    writeTensors(path, new Map([['output', RECORDED.signed]]));
    expect(readFileSync(path)).toEqual(bytesOf('float32.npy'));
  });

  test.each([
    ['out.npy', 'can hold one tensor, but there are 2 (output, logits)'],
    ['out.txt', 'end it in .npz, .safetensors or .npy'],
    ['taken.npz', 'it is a folder'],
  ])('%s is refused, and nothing is left behind', async (file, cause) => {
    const folder = scratchFolder();
    mkdirSync(join(folder, 'taken.npz'));
    expect(await refusal(() => writeTensors(join(folder, file), several))).toContain(cause);
    expect(readdirSync(folder)).toEqual(['taken.npz']);
  });
});
