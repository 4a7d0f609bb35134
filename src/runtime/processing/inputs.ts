/** From what the user has (tensors, text, images or only a seed) to the network's sequences. */

import type { TextEmbedding, Workload } from '../../frontend/workload.js';
import { allKept, type Sequence } from '../../ir/network.js';
import { InputError } from '../../support/errors.js';
import { inMemory, type Tensor } from '../../support/files/tensor.js';
import { openTensors } from '../../support/files/tensor-files.js';
import { readUserText } from '../../support/files/text.js';
import { LIMITS } from '../../support/limits.js';
import { plural, some } from '../../support/wording.js';
import { checkBatchSize } from './batch-size.js';
import { loadChatTemplate } from './chat.js';
import { embedImage, embedTokens, type Tokens } from './embed.js';
import { loadImageProcessor } from './image-processor.js';
import { seededBatch } from './seeded-inputs.js';
import { INPUT_NAMES, readTensorInputs } from './tensor-inputs.js';
import { loadTokenizer, type Tokenized } from './tokenizer.js';

export type InputRequest =
  | { readonly kind: 'tensors'; readonly path: string }
  | { readonly kind: 'arrays'; readonly tensors: ReadonlyMap<string, Tensor> }
  | { readonly kind: 'texts'; readonly texts: readonly string[]; readonly chat?: boolean }
  | {
      readonly kind: 'text-file';
      readonly path: string;
      readonly encoding?: string;
      readonly chat?: boolean;
    }
  | { readonly kind: 'images'; readonly paths: readonly string[] }
  | {
      readonly kind: 'seed';
      readonly seed: number;
      readonly batch?: number;
      readonly length?: number;
    };

export interface Batch {
  /** Each text keeps its own length: padding is added only to the outputs. */
  readonly sequences: readonly Sequence[];
  /** The tokens that they were made from, if they were. */
  readonly prompts?: readonly Tokens[];
  readonly warnings: readonly string[];
}

function wrongInput(flag: string, { embedding }: Workload): InputError {
  const other = { hidden: '', core: '', text: ', or use --text', image: ', or use --image' }[
    embedding.kind
  ];
  const [tensor] = INPUT_NAMES[embedding.kind];
  return new InputError(
    `${flag} does not apply to this model; pass ${tensor} with --input${other}`,
  );
}

function checkText(
  { network: { shape }, embedding }: Workload,
  { ids, fullLength }: Tokenized,
  text: number,
): void {
  const { entries } = (embedding as TextEmbedding).words;
  const stray = ids.find((id) => !(id < entries));
  if (stray !== undefined) {
    throw new InputError(
      `Text ${text} has the token id ${stray}, but the model has only ` +
        `${entries}; set model.tokenizer to the one it was trained with`,
    );
  }
  if (ids.length === 0) throw new InputError(`Text ${text} has no tokens; give it at least one`);
  // The end of a prompt is what matters most, so it is never cut off.
  if (shape.language && fullLength > shape.tokens) {
    throw new InputError(
      `Text ${text} has ${fullLength} tokens, but model.tokens is ${shape.tokens}; ` +
        `shorten it, or raise model.tokens to ${fullLength}`,
    );
  }
}

const indexOfLongest = (texts: readonly string[]): number =>
  texts.reduce((best, { length }, index) => (length > texts[best].length ? index : best), 0);

async function fromTexts(workload: Workload, texts: readonly string[], flag: string, chat = false) {
  const { embedding, network } = workload;
  if (embedding.kind !== 'text') throw wrongInput(flag, workload);
  const { tokens, dim } = network.shape;
  const wordiest = indexOfLongest(texts);
  if (texts[wordiest]?.length > LIMITS.textCharacters) {
    throw new InputError(
      `Text ${wordiest + 1} has ${texts[wordiest].length} characters, and the limit is ` +
        `${LIMITS.textCharacters}; split it`,
    );
  }
  const tokenize = await loadTokenizer(embedding.tokenizerFiles, !chat);
  const frame = chat ? await loadChatTemplate(embedding.tokenizerFiles) : String;
  function measured(text: string): Tokenized {
    const result = tokenize(frame(text), tokens);
    checkBatchSize(flag, dim, texts.length, result.ids.length);
    return result;
  }
  // The text that is likeliest to make the batch too large goes first.
  const first = measured(texts[wordiest] ?? '');
  const tokenized = texts.map((text, index) => (index === wordiest ? first : measured(text)));
  for (const [index, text] of tokenized.entries()) checkText(workload, text, index + 1);

  const prompts = tokenized.map(({ ids }) => ({ ids, keep: allKept(ids.length) }));
  const sequences = prompts.map((prompt) => embedTokens(embedding, network.shape, prompt));
  const cut = tokenized.flatMap(({ fullLength }, index) =>
    fullLength > tokens ? `text ${index + 1} has ${fullLength}` : [],
  );
  const warning = `Cut ${plural(cut.length, 'text')} to model.tokens, ${tokens}: ${some(cut)}`;
  return { sequences, prompts, warnings: cut.length > 0 ? [warning] : [] };
}

async function fromTextFile(
  workload: Workload,
  { path, encoding, chat }: Extract<InputRequest, { kind: 'text-file' }>,
): Promise<Batch> {
  const text = readUserText(path, encoding);
  const lines = text.replace(/\n$/, '').split('\n', LIMITS.sequences + 1);
  if (lines.length > LIMITS.sequences) {
    throw new InputError(
      `${path} has over ${LIMITS.sequences} lines, which is the limit; split it`,
    );
  }
  const hasText = (line: string): boolean => line.trim() !== '';
  const texts = lines.filter(hasText);
  if (texts.length === 0) throw new InputError(`${path} has no text; put one text on each line`);

  const { warnings, ...batch } = await fromTexts(workload, texts, '--text-file', chat);
  // Only empty lines ahead of a text put output rows out of step with line numbers.
  const skipped = lines.findLastIndex(hasText) + 1 - texts.length;
  if (skipped > 0) warnings.push(`${path}: no output row for ${plural(skipped, 'empty line')}`);
  return { ...batch, warnings };
}

async function fromImages(workload: Workload, paths: readonly string[]): Promise<Batch> {
  const { embedding, network } = workload;
  if (embedding.kind !== 'image') throw wrongInput('--image', workload);
  const pixelsOf = await loadImageProcessor(embedding);
  const sequences: Sequence[] = [];
  for (const path of paths)
    sequences.push(embedImage(embedding, network.shape, await pixelsOf(path)));
  return { sequences, warnings: [] };
}

export async function prepareInputs(workload: Workload, request: InputRequest): Promise<Batch> {
  if (request.kind === 'tensors')
    return readTensorInputs(workload, request.path, openTensors(request.path));
  if (request.kind === 'arrays')
    return readTensorInputs(workload, 'input', inMemory(request.tensors));
  if (request.kind === 'seed')
    return seededBatch(workload, request.seed, request.batch, request.length);
  if (workload.network.shape.attention.sparseBlock) {
    throw new InputError(
      'model.sparse needs the tensor layout, which only --input can give; use that',
    );
  }
  if (request.kind === 'images') return fromImages(workload, request.paths);
  if (request.kind === 'texts') return fromTexts(workload, request.texts, '--text', request.chat);
  return fromTextFile(workload, request);
}
