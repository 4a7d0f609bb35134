/** The supported kinds of checkpoint. */
import { bert } from './bert.js';
import { distilbert } from './distilbert.js';
import type { Family } from './family.js';
import { gpt2 } from './gpt2.js';
import { llama } from './llama.js';
import { mistral } from './mistral.js';
import { qwen2 } from './qwen2.js';
import { roberta } from './roberta.js';
import { vit } from './vit.js';

/** By `model_type`. */
export const FAMILIES: ReadonlyMap<string, Family> = new Map([
  ['bert', bert],
  ['roberta', roberta],
  ['xlm-roberta', roberta],
  ['distilbert', distilbert],
  ['vit', vit],
  ['gpt2', gpt2],
  ['llama', llama],
  ['mistral', mistral],
  ['qwen2', qwen2],
]);
