/** Generates text: one run for the prompt, and then one for each token, on any machine. */

import { randomSequence } from '../../frontend/random.js';
import type { DecodingRules, TextEmbedding, Workload } from '../../frontend/workload.js';
import type { Machine } from '../../ir/sequence.js';
import { allKept, type LogitRows, type SequenceResult } from '../../ir/sequence.js';
import type { Shape } from '../../ir/shape.js';
import { InputError } from '../../support/errors.js';
import { adjustLogits } from './decoding-rules.js';
import { embedTokens, type Tokens } from './embed.js';
import { chooseToken, type Sampling } from './sampling.js';
import type { Detokenize } from './tokenizer.js';

export interface Generation extends Sampling {
  readonly newTokens: number;
  readonly seed: number;
}

export interface Continuation {
  /** The prompt, and then what was generated. */
  readonly ids: readonly number[];
  readonly text: string;
  /** Of every token that was run, which is all but the last. */
  readonly result: SequenceResult;
}

/** Is called with each new piece of one prompt's continuation. */
export type TextListener = (sequence: number, piece: string) => void;

/** Until `longestPrompt` is known, this refuses only what no prompt would allow. */
export function checkGeneration(
  shape: Shape,
  newTokens: number,
  longestPrompt?: number,
  ceiling = Number.POSITIVE_INFINITY,
): void {
  const { language, attention, tokens } = shape;
  if (!language) {
    throw new InputError(
      '--new-tokens needs a decoder checkpoint with its output head; remove it, or use one',
    );
  }
  if (attention.threePass || attention.sparseBlock) {
    const key = attention.threePass ? 'numerics.softmax: three-pass' : 'model.sparse';
    throw new InputError(`--new-tokens is not supported with ${key}; remove one of them`);
  }
  if ((longestPrompt ?? 1) + newTokens <= tokens) return;
  if (longestPrompt === undefined) {
    throw new InputError(
      `--new-tokens: ${newTokens} leaves no room for a prompt in model.tokens, ${tokens}; ` +
        `raise that to ${newTokens} more than the prompt has, or ask for fewer`,
    );
  }
  if (longestPrompt + newTokens > ceiling) {
    const fewer = tokens > longestPrompt ? `ask for at most ${tokens - longestPrompt}, or ` : '';
    throw new InputError(
      `--new-tokens: ${newTokens} after a prompt of ${longestPrompt} is more than this model ` +
        `takes, ${ceiling}; ${fewer}shorten the prompt`,
    );
  }
  const fewer = tokens > longestPrompt ? `, or ask for at most ${tokens - longestPrompt}` : '';
  throw new InputError(
    `--new-tokens: ${newTokens} after a prompt of ${longestPrompt} is more than model.tokens, ${tokens}; ` +
      `raise that to ${longestPrompt + newTokens}${fewer}`,
  );
}

/**
 * Refuses a checkpoint's way of decoding that is not built, unless the user has chosen another.
 * Gives warnings.
 */
export function checkDecoding(
  { unsupported, stopStrings }: DecodingRules,
  { temperature, topP }: Sampling,
  decode?: Detokenize,
): string[] {
  if (stopStrings.length > 0 && !decode) {
    throw new InputError(
      "The checkpoint's stop_strings need a tokenizer.json; set model.tokenizer to one",
    );
  }
  if (unsupported.length === 0) return [];
  const problem = `The checkpoint asks to generate with ${unsupported.join(', ')}, which attnforge does not build`;
  if (temperature !== undefined || topP !== undefined) return [`${problem}, so the flags decide`];
  throw new InputError(`${problem}; pass --temperature 0 to take the likeliest token at each step`);
}

const sharedStart = (a: string, b: string): number => {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
};

/** A token may hold part of a character, or change the spacing, so the whole text is decoded. */
class TextStream {
  text = '';
  private readonly opening: string;

  constructor(
    private readonly decode: Detokenize,
    prompt: readonly number[],
  ) {
    this.opening = decode(prompt);
  }

  advance(ids: readonly number[], ended: boolean): string {
    const decoded = this.decode(ids);
    // A prompt of token ids may end inside a character, which is then part of what is new.
    const whole = decoded.slice(sharedStart(this.opening, decoded));
    const piece = (ended ? whole : whole.replace(/\uFFFD+$/, '')).slice(this.text.length);
    this.text += piece;
    return piece;
  }
}

function joined(parts: readonly (Float32Array | undefined)[]): Float32Array {
  const all = new Float32Array(parts.reduce((sum, part) => sum + (part?.length ?? 0), 0));
  let next = 0;
  for (const part of parts) {
    all.set(part ?? [], next);
    next += part?.length ?? 0;
  }
  return all;
}

export class TextGenerator {
  constructor(
    private readonly workload: Workload,
    private readonly generation: Generation,
    private readonly logits: LogitRows,
    private readonly decode: Detokenize = () => '',
  ) {}

  /** Whether the last of `ids` completes a stop string, which may begin in the prompt. */
  private endsInStopString(ids: readonly number[]): boolean {
    const { stopStrings } = this.workload.decoding as DecodingRules;
    if (stopStrings.length === 0) return false;
    const text = this.decode(ids);
    const known = sharedStart(this.decode(ids.slice(0, -1)), text);
    return stopStrings.some((stop) => text.includes(stop, known - stop.length + 1));
  }

  /** Positions count unmasked tokens, as transformers' `generate` does, unless they were given. */
  continue(machine: Machine, prompt: Tokens, index: number, listen?: TextListener): Continuation {
    const { network, stopTokens = [] } = this.workload;
    const embedding = this.workload.embedding as TextEmbedding;
    const rules = this.workload.decoding as DecodingRules;
    const { newTokens, seed } = this.generation;
    const vocabulary = network.shape.tokenLabels as number;
    const chance = randomSequence(seed, `sampling ${index}`);
    const ids = Array.from(prompt.ids);
    const keep = [...prompt.keep];
    const unmasked = (): number[] => ids.filter((_, at) => keep[at]);
    const promptLength = unmasked().length;
    const stream = new TextStream(this.decode, unmasked());

    let counted = 0;
    const positions = prompt.positions ?? keep.map((kept) => (kept ? counted++ : 0));
    let tokens: Tokens = { ...prompt, positions };
    const furthest = positions[keep.lastIndexOf(1)] + newTokens - 1;
    if (furthest >= embedding.mostPositions) {
      throw new InputError(
        `--new-tokens: ${newTokens} reaches position ${furthest}, and the checkpoint has only ` +
          `${embedding.mostPositions}; lower it, or the position_ids`,
      );
    }
    const results: SequenceResult[] = [];
    for (let step = 0; step < newTokens; step++) {
      const past = step > 0 ? Uint8Array.from(keep.slice(0, -1)) : undefined;
      const [result] = machine(
        [{ ...embedTokens(embedding, network.shape, tokens), past }],
        this.logits,
      );
      results.push(result);
      const last = tokens.keep.lastIndexOf(1);
      const row = (this.logits === 'all' ? last : 0) * vocabulary;
      const logits = (result.tokenLogits as Float32Array).subarray(row, row + vocabulary);
      const isLast = step + 1 === newTokens;
      const soFar = { ids: unmasked(), promptLength, isLast };
      const scores = adjustLogits(logits, rules, stopTokens, soFar);
      const id = chooseToken(scores, this.generation, chance(step));
      const isStopToken = stopTokens.includes(id);
      ids.push(id);
      keep.push(isStopToken ? 0 : 1);
      const stops = isStopToken || this.endsInStopString(unmasked());
      listen?.(index, stream.advance(unmasked(), stops || isLast));
      if (stops) break;
      tokens = {
        ids: [id],
        types: tokens.types && [tokens.types[last]],
        keep: allKept(1),
        positions: [(tokens.positions?.[last] ?? 0) + 1],
      };
    }
    stream.advance(unmasked(), true);
    const [hidden, tokenLogits] = (['hidden', 'tokenLogits'] as const).map((name) =>
      joined(results.map((result) => result[name])),
    );
    return { ids, text: stream.text, result: { hidden, tokenLogits } };
  }
}
