/** A decoder's sliding window, as config.json gives it. */
import { z } from 'zod';
import { whole } from '../spec/fields.js';
import { type Config, KEY } from './config.js';

const USUAL_WINDOW = 4096;

const layerType = z.enum(
  ['full_attention', 'sliding_attention'],
  'is not supported; use a checkpoint with full or sliding attention',
);

/** One schedule serves all layers, so they must all have the same window. */
export function readSlidingWindow(config: Config, firstSliding = 0): number | undefined {
  const keys = config.keys({
    num_hidden_layers: KEY.layers,
    sliding_window: whole(1, 2 ** 30)
      .nullable()
      .default(USUAL_WINDOW),
    layer_types: z.array(layerType).nullish(),
  });
  if (keys.sliding_window === null) return undefined;
  const slides =
    keys.layer_types?.map((type) => type === 'sliding_attention') ??
    Array.from({ length: keys.num_hidden_layers }, (_, layer) => layer >= firstSliding);
  if (new Set(slides).size > 1) {
    const mixed = z.never(
      'gives only some layers a sliding window, which is not supported; use a checkpoint where all or none have it',
    );
    config.key(keys.layer_types ? 'layer_types' : 'max_window_layers', mixed);
  }
  return slides[0] ? keys.sliding_window : undefined;
}
