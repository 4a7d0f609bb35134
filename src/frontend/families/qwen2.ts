/** Qwen2: Llama, with biases on Q, K and V, and a sliding window if it asks for one. */
import { readSlidingWindow } from '../checkpoint/sliding-window.js';
import { flag, whole } from '../spec/fields.js';
import { llamaLike } from './llama.js';

export const qwen2 = llamaLike((config) => {
  const keys = config.keys({
    use_sliding_window: flag.default(false),
    max_window_layers: whole(0, 2 ** 30).default(28),
  });
  return {
    usual: { positions: 32_768, kvHeads: 32 },
    biased: { qkv: true },
    window: keys.use_sliding_window ? readSlidingWindow(config, keys.max_window_layers) : undefined,
  };
});
