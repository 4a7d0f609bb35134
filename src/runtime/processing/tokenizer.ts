/** Text to token ids, with the checkpoint's own tokenizer. */
import { Tokenizer } from '@huggingface/tokenizers';
import { z } from 'zod';
import type { Repository } from '../../frontend/repository.js';
import { InputError } from '../../support/errors.js';
import { readJson } from '../../support/files/json.js';
import { wordPieceDefinition } from './word-piece.js';

export interface Tokenized {
  readonly ids: readonly number[];
  /** How many tokens the text had before it was cut to fit. */
  readonly fullLength: number;
}

/** The library's own declarations do not resolve under Node's rules for ES modules. */
interface Encoder {
  encode(text: string, options?: { add_special_tokens: boolean }): { ids: number[] };
  decode(ids: readonly number[], options: { clean_up_tokenization_spaces: boolean }): string;
}

export type Tokenize = (text: string, mostTokens: number) => Tokenized;
export type Detokenize = (ids: readonly number[]) => string;

async function readDefinition(files: Repository): Promise<object> {
  const whole = await files.find('tokenizer.json');
  if (whole) return readJson(whole, z.looseObject({}));
  const vocabulary = await files.find('vocab.txt');
  if (vocabulary) return wordPieceDefinition(files, vocabulary);
  throw files.lacks(
    'tokenizer.json or vocab.txt',
    'set model.tokenizer to a folder or hub id that has one, or pass input_ids with --input',
  );
}

/** sentence-transformers can lower the case itself, ahead of a tokenizer that does not. */
async function lowersCase(files: Repository): Promise<boolean> {
  const path = await files.find('sentence_bert_config.json');
  const schema = z.object({ do_lower_case: z.boolean().default(false) });
  return path !== undefined && readJson(path, schema).do_lower_case;
}

/** For Hugging Face's own `tokenizers` package. */
export interface PortableTokenizer {
  /** The text of a tokenizer.json that neither pads nor cuts. */
  readonly definition: string;
  readonly lowerCase: boolean;
}

export async function portableTokenizer(files: Repository): Promise<PortableTokenizer> {
  const definition = { ...(await readDefinition(files)), padding: null, truncation: null };
  return { definition: JSON.stringify(definition), lowerCase: await lowersCase(files) };
}

function build(definition: object, subject: string): Encoder {
  try {
    return new Tokenizer(definition, {});
  } catch (error) {
    throw new InputError(
      `The tokenizer of ${subject} cannot be used (${(error as Error).message}); ` +
        'save it again with save_pretrained, or pass input_ids with --input',
    );
  }
}

/** Undefined if the checkpoint has no tokenizer, as one that is given only token ids may not. */
export async function loadDetokenizer(files: Repository): Promise<Detokenize | undefined> {
  if (!(await files.find('tokenizer.json'))) return undefined;
  const tokenizer = build(await readDefinition(files), files.subject);
  return (ids) =>
    ids.length > 0 ? tokenizer.decode(ids, { clean_up_tokenization_spaces: false }) : '';
}

/** A text that a chat template made has its special tokens already, and is not `framed` again. */
export async function loadTokenizer(files: Repository, framed = true): Promise<Tokenize> {
  const tokenizer = build(await readDefinition(files), files.subject);
  const lower = await lowersCase(files);

  // The special tokens around one word show how many open a text and how many close it.
  const frame = tokenizer.encode('').ids;
  const framedWord = tokenizer.encode('a').ids;
  const closing = frame.length - framedWord.findIndex((id, at) => id !== frame[at]);

  return (text, mostTokens) => {
    const { ids } = tokenizer.encode(lower ? text.toLowerCase() : text, {
      add_special_tokens: framed,
    });
    if (ids.length <= mostTokens) return { ids, fullLength: ids.length };
    if (mostTokens <= frame.length) {
      throw new InputError(
        `model.tokens: ${mostTokens} leaves no room for text beside the special tokens; ` +
          `use at least ${frame.length + 1}`,
      );
    }
    const cut = ids.toSpliced(mostTokens - closing, ids.length - mostTokens);
    return { ids: cut, fullLength: ids.length };
  };
}
