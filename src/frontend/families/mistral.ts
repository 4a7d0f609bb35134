/** Mistral: Llama, with a sliding window. */
import { readSlidingWindow } from '../checkpoint/sliding-window.js';
import { llamaLike } from './llama.js';

export const mistral = llamaLike((config) => ({
  usual: { positions: 131_072, kvHeads: 8 },
  window: readSlidingWindow(config),
}));
