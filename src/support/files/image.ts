/** PNG and JPEG files, as upright 8-bit RGB. */
import { inflateSync } from 'node:zlib';
import jpeg from 'jpeg-js';
import { PNG } from 'pngjs';
import { InputError } from '../errors.js';
import { LIMITS } from '../limits.js';
import { readBytes, startsWith } from './reading.js';

export interface Image {
  readonly width: number;
  readonly height: number;
  /** [height, width, 3]. */
  readonly rgb: Uint8Array;
}

export const IMAGE_CHANNELS = 3;

/** What both decoders give: four bytes a pixel. */
interface Decoded {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8Array;
  /** A TIFF header, and what follows it. */
  readonly exif?: Uint8Array;
}

const MOST_MEGAPIXELS = LIMITS.imagePixels / 1e6;

const PNG_SIGNATURE_BYTES = 8;
/** A chunk's length and type come before its data, and its checksum after. */
const [CHUNK_HEAD, CHUNK_TAIL] = [8, 4];
/** By colour type. */
const PNG_CHANNELS = [1, 0, 3, 1, 2, 0, 4];
/** An interlaced row is in up to four passes, each with a filter byte and a partial last one. */
const INTERLACE_ROW_BYTES = 8;

/** Whole chunks by type. Some programs append data after the last, which is left. */
function pngChunks(bytes: Buffer): Map<string, Buffer[]> {
  const chunks = new Map<string, Buffer[]>();
  for (let at = PNG_SIGNATURE_BYTES; !chunks.has('IEND'); ) {
    const end =
      at + CHUNK_HEAD + CHUNK_TAIL + (at + 4 <= bytes.length ? bytes.readUInt32BE(at) : 0);
    if (end > bytes.length) throw new Error('it is cut off');
    const type = bytes.toString('latin1', at + 4, at + CHUNK_HEAD);
    if (!chunks.has(type)) chunks.set(type, []);
    chunks.get(type)?.push(bytes.subarray(at, end));
    at = end;
  }
  return chunks;
}

/** The decoder trusts the header: it would inflate without end, or make up the rows that it lacks. */
function checkPngSize(header: Buffer, data: Buffer): void {
  const [width, height] = [header.readUInt32BE(0), header.readUInt32BE(4)];
  if (width * height > LIMITS.imagePixels) throw new Error('too many pixels');
  const [depth, colourType] = header.subarray(8);
  const rowBytes = 1 + Math.ceil((width * PNG_CHANNELS[colourType] * Math.min(depth, 16)) / 8);
  if (!(height * rowBytes > height)) throw new Error('its header is damaged');
  const maxOutputLength = height * (rowBytes + INTERLACE_ROW_BYTES);
  if (inflateSync(data, { maxOutputLength }).length < height * rowBytes) {
    throw new Error('it has too few rows');
  }
}

function decodePng(bytes: Buffer): Decoded {
  const chunks = pngChunks(bytes);
  const ofType = (type: string): Buffer[] => chunks.get(type) ?? [];
  const dataOf = (type: string): Buffer =>
    Buffer.concat(ofType(type).map((chunk) => chunk.subarray(CHUNK_HEAD, -CHUNK_TAIL)));
  if (ofType('IHDR').length !== 1) throw new Error('it has no header, or several');
  checkPngSize(dataOf('IHDR'), dataOf('IDAT'));

  // Given tRNS, it would blacken the transparent colour.
  const needed = ['IHDR', 'PLTE', 'IDAT', 'IEND'].flatMap(ofType);
  const png = PNG.sync.read(Buffer.concat([bytes.subarray(0, PNG_SIGNATURE_BYTES), ...needed]));
  return { width: png.width, height: png.height, data: png.data, exif: dataOf('eXIf') };
}

function decodeJpeg(bytes: Buffer): Decoded {
  const decoded: Decoded & { exifBuffer?: Uint8Array } = jpeg.decode(bytes, {
    useTArray: true,
    tolerantDecoding: false,
    maxResolutionInMP: MOST_MEGAPIXELS,
    maxMemoryUsageInMB: 2048,
  });
  // jpeg-js leaves one byte of the marker ahead of the TIFF header.
  return { ...decoded, exif: decoded.exifBuffer?.subarray(1) };
}

const ORIENTATION_TAG = 0x112;
const EXIF_ENTRY_BYTES = 12;

/** Cameras store pixels as the sensor lay, and a code from 1 to 8 that says how to turn them. */
function exifOrientation(exif: Uint8Array = new Uint8Array()): number {
  const tiff = new DataView(exif.buffer, exif.byteOffset, exif.length);
  if (tiff.byteLength < 8) return 1;
  const little = tiff.getUint8(0) === 'I'.charCodeAt(0);
  const directory = tiff.getUint32(4, little);
  if (directory + 2 > tiff.byteLength) return 1;
  const end = directory + 2 + tiff.getUint16(directory, little) * EXIF_ENTRY_BYTES;
  const last = Math.min(end, tiff.byteLength) - EXIF_ENTRY_BYTES;
  for (let entry = directory + 2; entry <= last; entry += EXIF_ENTRY_BYTES) {
    if (tiff.getUint16(entry, little) === ORIENTATION_TAG) return tiff.getUint16(entry + 8, little);
  }
  return 1;
}

/** Alpha is dropped and not blended, as in PIL's conversion to RGB. */
function upright(stored: Decoded): Image {
  const orientation = exifOrientation(stored.exif);
  const transposed = [5, 6, 7, 8].includes(orientation);
  const mirrorsX = [2, 3, 7, 8].includes(orientation);
  const mirrorsY = [3, 4, 6, 7].includes(orientation);
  const width = transposed ? stored.height : stored.width;
  const height = transposed ? stored.width : stored.height;
  const rgb = new Uint8Array(width * height * IMAGE_CHANNELS);
  for (let y = 0, from = 0; y < stored.height; y++) {
    const row = mirrorsY ? stored.height - 1 - y : y;
    for (let x = 0; x < stored.width; x++, from += 4) {
      const column = mirrorsX ? stored.width - 1 - x : x;
      const to = (transposed ? column * width + row : row * width + column) * IMAGE_CHANNELS;
      for (let c = 0; c < IMAGE_CHANNELS; c++) rgb[to + c] = stored.data[from + c];
    }
  }
  return { width, height, rgb };
}

export function readImage(path: string): Image {
  const bytes = readBytes(path, LIMITS.imageBytes);
  const isPng = startsWith(bytes, '\x89PNG');
  if (!isPng && !startsWith(bytes, '\xff\xd8')) {
    throw new InputError(`${path} is not a PNG or JPEG image; convert it to one`);
  }
  try {
    return upright(isPng ? decodePng(bytes) : decodeJpeg(bytes));
  } catch (error) {
    throw new InputError(
      `${path} cannot be decoded (${(error as Error).message}); ` +
        `save it again, as a PNG of at most ${MOST_MEGAPIXELS} megapixels`,
    );
  }
}
