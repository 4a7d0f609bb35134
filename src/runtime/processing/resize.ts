/** Resizes as PIL does, since that is how the checkpoints' training images were made. */
import { IMAGE_CHANNELS, type Image } from '../../support/files/image.js';

export interface Filter {
  /** The distance past which the weight is zero. */
  readonly reach: number;
  weight(distance: number): number;
}

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));
const cubic = (x: number): number =>
  x < 1 ? 1.5 * x ** 3 - 2.5 * x ** 2 + 1 : -0.5 * x ** 3 + 2.5 * x ** 2 - 4 * x + 2;

/** By PIL's numbers for them: Lanczos, bilinear and bicubic. */
export const FILTERS = {
  1: { reach: 3, weight: (x) => sinc(x) * sinc(x / 3) },
  2: { reach: 1, weight: (x) => 1 - x },
  3: { reach: 2, weight: cubic },
} satisfies Record<number, Filter>;

/** PIL rounds its weights to this unit, which decides the pixels that fall near a half. */
const WEIGHT_UNIT = 2 ** -22;

/** The input pixels that make one output pixel. Shrinking widens the filter, against aliasing. */
function taps(output: number, inputs: number, outputs: number, filter: Filter) {
  const step = inputs / outputs;
  const stretch = Math.max(step, 1);
  const centre = (output + 0.5) * step;
  const first = Math.max(Math.round(centre - filter.reach * stretch), 0);
  const end = Math.min(Math.round(centre + filter.reach * stretch), inputs);
  const raw = Array.from({ length: end - first }, (_, tap) =>
    filter.weight(Math.abs(first + tap + 0.5 - centre) / stretch),
  );
  const total = raw.reduce((sum, weight) => sum + weight);
  return { first, weights: raw.map((w) => Math.round(w / total / WEIGHT_UNIT) * WEIGHT_UNIT) };
}

/** Resizes each row and writes it as a column, so that two passes do both directions. */
function resizeRowsIntoColumns(image: Image, length: number, filter: Filter): Image {
  const rgb = new Uint8Array(length * image.height * IMAGE_CHANNELS);
  let to = 0;
  for (let output = 0; output < length; output++) {
    const { first, weights } = taps(output, image.width, length, filter);
    for (let row = 0; row < image.height; row++) {
      for (let channel = 0; channel < IMAGE_CHANNELS; channel++) {
        const from = (row * image.width + first) * IMAGE_CHANNELS + channel;
        let sum = 0;
        for (let tap = 0; tap < weights.length; tap++) {
          sum += weights[tap] * image.rgb[from + tap * IMAGE_CHANNELS];
        }
        rgb[to++] = Math.min(Math.max(Math.round(sum), 0), 255);
      }
    }
  }
  return { width: image.height, height: length, rgb };
}

/** Each pass rounds, so their order decides some pixels. PIL does the rows first, but for a very tall image. */
export function resize(image: Image, width: number, height: number, filter: Filter): Image {
  const rowsFirst = (from: Image, toWidth: number): Image =>
    resizeRowsIntoColumns(resizeRowsIntoColumns(from, toWidth, filter), height, filter);
  const columnsFirst = image.height > 100 * image.width && height < image.height;
  return rowsFirst(columnsFirst ? rowsFirst(image, image.width) : image, width);
}
