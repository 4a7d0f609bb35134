/** What the spec keeps of a checkpoint: how many layers and tokens, and which head. */

import type { Shape } from '../../ir/network.js';
import { InputError } from '../../support/errors.js';
import { LIMITS } from '../../support/limits.js';
import { attentionShape } from '../attention-shape.js';
import { DEFAULT_TOKENS } from '../spec/schema.js';
import type { CheckpointSpec, Spec } from '../spec/spec.js';
import type { Config, ImageConfig, TextConfig } from './config.js';

export type Head = Exclude<CheckpointSpec['head'], 'auto'>;

/** By what follows "For" in the name of a transformers class. */
const TASK_HEADS: ReadonlyMap<string, Head> = new Map([
  ['SequenceClassification', 'classify'],
  ['ImageClassification', 'classify'],
  ['TokenClassification', 'tokens'],
  ['CausalLM', 'lm'],
  ['MaskedLM', 'none'],
  ['PreTraining', 'none'],
]);

function headOfArchitecture(architecture: string): Head {
  if (architecture.endsWith('LMHeadModel')) return 'lm';
  const task = /For([A-Z]\w*)$/.exec(architecture)?.[1];
  const head = task ? TASK_HEADS.get(task) : 'none';
  if (head) return head;
  throw new InputError(
    `model.head: the head of ${architecture} is not supported; ` +
      'set model.head to none to get the hidden states',
  );
}

export function chooseHead(model: CheckpointSpec, config: Config): Head {
  const usual = config.decoder ? 'ForCausalLM' : '';
  const head =
    model.head === 'auto' ? headOfArchitecture(config.architecture ?? usual) : model.head;
  if (head === 'tokens' && config.input.kind === 'image') {
    throw new InputError('model.head: tokens does not apply to images; use classify or none');
  }
  if (head !== 'none' && (head === 'lm') !== (config.decoder !== undefined)) {
    const [kind, others] = config.decoder ? ['a decoder', 'lm or none'] : ['an encoder', 'none'];
    throw new InputError(`model.head: ${head} is not supported on ${kind}; set it to ${others}`);
  }
  if (head !== 'none' && head !== 'lm' && config.labels.length === 0) {
    throw new InputError(`model.head: ${head} needs labels, and config.json has none; use none`);
  }
  return head;
}

function textTokens(asked: number | undefined, { positions, paddingId = -1 }: TextConfig): number {
  const most = positions - (paddingId + 1);
  if (most < 1) {
    throw new InputError(
      `config.json: pad_token_id ${paddingId} is past the ${positions} positions; correct it`,
    );
  }
  if (asked === undefined) return Math.min(DEFAULT_TOKENS, most);
  if (asked <= most) return asked;
  throw new InputError(
    `model.tokens: ${asked} is more than the checkpoint has positions for; use at most ${most}`,
  );
}

function imageTokens(asked: number | undefined, { geometry }: ImageConfig): number {
  const { height, width, patchHeight, patchWidth } = geometry;
  const patches = Math.floor(height / patchHeight) * Math.floor(width / patchWidth);
  if (patches < 1 || patches >= LIMITS.tokens) {
    throw new InputError(
      `config.json: image_size and patch_size give ${patches} patches; ` +
        `use a checkpoint with 1 to ${LIMITS.tokens - 1}`,
    );
  }
  if (asked === undefined || asked === patches + 1) return patches + 1;
  throw new InputError(
    `model.tokens: ${asked} is not an image's ${patches} patches and its class token; ` +
      `use ${patches + 1}, or remove the key`,
  );
}

export function checkpointShape(
  spec: Spec,
  model: CheckpointSpec,
  config: Config,
  head: Head,
): Shape {
  const { family, dim, heads, kvHeads, headDim, ffn, activation, normEps, input, decoder } = config;
  const layers = model.layers ?? config.layers;
  if (layers > config.layers) {
    throw new InputError(
      `model.layers: ${layers} is more than the checkpoint has; use at most ${config.layers}`,
    );
  }
  const block = {
    ffn,
    activation,
    gated: family.layer.gate !== undefined,
    norm: family.rmsNorm ? ('rms' as const) : ('layer' as const),
    normFirst: family.normFirst,
    normEps,
    inputNorm: family.inputNorm !== undefined,
    finalNorm: family.finalNorm !== undefined,
  };
  const tokens =
    input.kind === 'image' ? imageTokens(model.tokens, input) : textTokens(model.tokens, input);
  const attention = attentionShape(spec, heads, {
    causal: decoder !== undefined,
    rotary: decoder?.frequencies !== undefined,
    window: decoder?.window && decoder.window < tokens ? decoder.window : undefined,
  });
  const headless = { dim, heads, kvHeads, headDim, tokens, layers, attention, block };
  if (input.kind === 'image') {
    const { channels, patchHeight, patchWidth } = input.geometry;
    const patchValues = channels * patchHeight * patchWidth;
    if (patchValues > LIMITS.ffn) {
      throw new InputError(
        `config.json: patch_size and num_channels give patches of ${patchValues} values; ` +
          `use a checkpoint with at most ${LIMITS.ffn}`,
      );
    }
    return { ...headless, patchWidth: patchValues };
  }
  if (head === 'tokens') return { ...headless, tokenLabels: config.labels.length };
  if (head !== 'lm') return headless;
  return {
    ...headless,
    tokenLabels: input.vocabulary,
    language: { centred: family.centredHead ?? false },
  };
}
