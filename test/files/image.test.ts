import { readFileSync } from 'node:fs';
import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readImage } from '../../src/support/files/image.js';
import { pngChunk, pngOf } from '../support/archives.js';
import { fixture, readAll, refusal, scratchFile } from '../support/checkpoint-runs.js';

const bytesOf = (file: string): Buffer => readFileSync(fixture(`images/${file}`));

test.each(Object.entries(readAll(fixture('images/decoded.npz'))))(
  'sees %s as PIL does',
  async (file, want) => {
    const { width, height, rgb } = await readImage(fixture(`images/${file}`));
    expect({ shape: [height, width, 3], data: Float32Array.from(rgb) }).toEqual(want);
  },
);

const chunk = (type: string, hex: string): Buffer => pngChunk(type, Buffer.from(hex, 'hex'));
const pixels = (...bytes: number[]): Buffer => pngChunk('IDAT', deflateSync(Buffer.from(bytes)));
const ROW = pixels(0, 1, 2, 3, 4, 5, 6);

test.each([
  ['data after its end', Buffer.concat([pngOf(2, 1, [ROW]), Buffer.from('\n')]), 2],
  ['a transparent colour', pngOf(2, 1, [chunk('tRNS', '000100020003'), ROW]), 2],
  ['interlacing', pngOf(2, 1, [pixels(0, 1, 2, 3, 0, 4, 5, 6)], true), 2],
  [
    'an orientation',
    pngOf(2, 1, [chunk('eXIf', '4d4d002a000000080001011200030000000100060000'), ROW]),
    1,
  ],
])('reads a PNG with %s', async (_, bytes, width) => {
  const rgb = Uint8Array.of(1, 2, 3, 4, 5, 6);
  expect(await readImage(scratchFile('x.png', bytes))).toEqual({ width, height: 2 / width, rgb });
});

test.each([
  ['a PNG with too few rows', pngOf(2, 2, [ROW]), 'cannot be decoded'],
  ['a cut-off PNG', bytesOf('rgb.png').subarray(0, 500), 'cannot be decoded'],
  ['a cut-off JPEG', bytesOf('subsampled-420.jpg').subarray(0, -60), 'cannot be decoded'],
  ['a PNG of billions of pixels', pngOf(1e5, 1e5, [ROW]), 'exceeds pixel limit'],
  ['a GIF', Buffer.from('GIF89a'), 'is not a PNG or JPEG image'],
])('refuses %s', async (_, bytes, cause) => {
  expect(await refusal(() => readImage(scratchFile('x.png', bytes)))).toContain(cause);
});
