/** Turns image files into `pixel_values`, as the checkpoint's preprocessor_config.json directs. */
import { z } from 'zod';
import { requireFile } from '../../frontend/repository.js';
import type { ImageEmbedding } from '../../frontend/workload.js';
import { InputError } from '../../support/errors.js';
import { IMAGE_CHANNELS, readImage } from '../../support/files/image.js';
import { readJson } from '../../support/files/json.js';
import { showShape } from '../../support/files/tensor.js';
import { FILTERS, resize } from './resize.js';

const WAY_OUT = 'prepare pixel_values yourself and pass them with --input';
const UNSUPPORTED = `is not supported; ${WAY_OUT}`;

const processorType = z.string().startsWith('ViT', UNSUPPORTED).nullish();
const unsupportedStep = z.literal(false, UNSUPPORTED).nullish();
const size = z.union(
  [
    z.int().transform((side) => [side, side]),
    z.tuple([z.int(), z.int()]),
    z.object({ height: z.int(), width: z.int() }).transform(({ height, width }) => [height, width]),
  ],
  UNSUPPORTED,
);
const eachChannel = (value: z.ZodNumber) =>
  z.union(
    [value.transform((x) => [x, x, x]), z.array(value).length(IMAGE_CHANNELS)],
    'is not allowed; use one number, or one for each of red, green and blue',
  );

// The defaults are those of transformers' ViTImageProcessor.
const processorSchema = z.object({
  image_processor_type: processorType,
  feature_extractor_type: processorType,
  do_center_crop: unsupportedStep,
  do_pad: unsupportedStep,
  do_resize: z.boolean().default(true),
  size: size.prefault(224),
  resample: z.literal([1, 2, 3], UNSUPPORTED).default(2),
  do_rescale: z.boolean().default(true),
  rescale_factor: z.number().default(1 / 255),
  do_normalize: z.boolean().default(true),
  image_mean: eachChannel(z.number()).prefault(0.5),
  image_std: eachChannel(z.number().positive('is not allowed; use a positive one')).prefault(0.5),
});

/** Gives [channels, height, width] for the image in a file. */
export type ImageProcessor = (path: string) => Promise<Float32Array>;

export async function loadImageProcessor(embedding: ImageEmbedding): Promise<ImageProcessor> {
  const { channels, height, width } = embedding.geometry;
  if (channels !== IMAGE_CHANNELS) {
    throw new InputError(`--image gives RGB, but num_channels is ${channels}; ${WAY_OUT}`);
  }
  const file = await requireFile(embedding.processorFiles, 'preprocessor_config.json', WAY_OUT);
  const config = readJson(file, processorSchema);
  const wanted = showShape([height, width]);
  if (config.do_resize && showShape(config.size) !== wanted) {
    throw new InputError(
      `${file}: size ${showShape(config.size)} is not the model's ${wanted}; make them agree`,
    );
  }
  const scale = config.do_rescale ? config.rescale_factor : 1;

  return async (path) => {
    const original = await readImage(path);
    if (!config.do_resize && (original.height !== height || original.width !== width)) {
      throw new InputError(
        `${path} is ${original.width} x ${original.height} and do_resize is off; ` +
          `resize it to ${width} x ${height}`,
      );
    }
    const { rgb } = resize(original, width, height, FILTERS[config.resample]);
    const area = height * width;
    return new Float32Array(channels * area).map((_, index) => {
      const channel = Math.floor(index / area);
      const value = rgb[(index % area) * channels + channel] * scale;
      if (!config.do_normalize) return value;
      return (value - config.image_mean[channel]) / config.image_std[channel];
    });
  };
}
