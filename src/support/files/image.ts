/**
 * PNG and JPEG files, as upright 8-bit RGB. The pixels are those of Pillow's `exif_transpose` and
 * `convert('RGB')`, which is how transformers loads an image: profiles, gamma and alpha are ignored.
 */
import type { Sharp } from 'sharp';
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

/** Cameras store pixels as the sensor lay. By EXIF code: whether to mirror, then how far to turn. */
const TURNS: Readonly<Record<number, readonly [mirror: boolean, degrees: number]>> = {
  2: [true, 0],
  3: [false, 180],
  4: [true, 180],
  5: [true, 270],
  6: [false, 90],
  7: [true, 90],
  8: [false, 270],
};

/** sharp's own `autoOrient` misses XMP, and the places where ImageMagick puts a PNG's EXIF. */
async function turnUpright(image: Sharp, bytes: Buffer): Promise<void> {
  const { default: reader } = await import('exifreader');
  const { exif, xmp } = await reader.load(bytes, { async: true, expanded: true });
  const [mirror, degrees] = TURNS[Number((exif?.Orientation ?? xmp?.Orientation)?.value)] ?? [];
  image.flop(mirror ?? false).rotate(degrees ?? 0);
}

async function samplesOf(image: Sharp, depth: 'uchar' | 'ushort' = 'uchar') {
  const { data, info } = await image.raw({ depth }).toBuffer({ resolveWithObject: true });
  return { width: info.width, height: info.height, data };
}

/** Pillow multiplies the inks, where sharp would go through a press's profile. */
async function fromCmyk(image: Sharp): Promise<Image> {
  const { data, ...size } = await samplesOf(
    image.pipelineColourspace('cmyk').toColourspace('cmyk'),
  );
  const rgb = new Uint8Array(size.width * size.height * IMAGE_CHANNELS);
  for (let from = 0, to = 0; to < rgb.length; from += 4) {
    for (let ink = 0; ink < IMAGE_CHANNELS; ink++) {
      rgb[to++] = Math.round(((255 - data[from + ink]) * (255 - data[from + 3])) / 255);
    }
  }
  return { ...size, rgb };
}

/** Pillow clips these samples at 255. Of every other 16-bit kind it takes the high byte, as sharp does. */
async function fromGrey16(image: Sharp): Promise<Image> {
  const { data, ...size } = await samplesOf(image.removeAlpha().toColourspace('rgb16'), 'ushort');
  const samples = new Uint16Array(data.buffer, data.byteOffset, data.length / 2);
  return { ...size, rgb: new Uint8Array(new Uint8ClampedArray(samples).buffer) };
}

/** Where a PNG's header has its bit depth and colour type, and their values for 16-bit grey. */
const [PNG_KIND_AT, GREY_16] = [24, '\x10\0'];

async function toRgb(image: Sharp, bytes: Buffer): Promise<Image> {
  const { format, space } = await image.metadata();
  await turnUpright(image, bytes);
  if (space === 'cmyk') return fromCmyk(image);
  if (format === 'png' && startsWith(bytes.subarray(PNG_KIND_AT), GREY_16))
    return fromGrey16(image);
  const { data, ...size } = await samplesOf(image.removeAlpha());
  return { ...size, rgb: new Uint8Array(data.buffer, data.byteOffset, data.length) };
}

export async function readImage(path: string): Promise<Image> {
  const bytes = readBytes(path, LIMITS.imageBytes);
  if (!startsWith(bytes, '\x89PNG') && !startsWith(bytes, '\xff\xd8')) {
    throw new InputError(`${path} is not a PNG or JPEG image; convert it to one`);
  }
  const { default: sharp } = await import('sharp');
  // Many cameras write padding that draws a warning, and Pillow reads past it.
  const options = {
    ignoreIcc: true,
    failOn: 'error',
    limitInputPixels: LIMITS.imagePixels,
  } as const;
  try {
    return await toRgb(sharp(bytes, options), bytes);
  } catch (error) {
    throw new InputError(
      `${path} cannot be decoded (${(error as Error).message.trim().split('\n')[0]}); ` +
        `save it again, as a PNG of at most ${LIMITS.imagePixels / 1e6} megapixels`,
    );
  }
}
