/** A design with its weights and inputs, and the answer that any machine gives for them. */

import type { Model } from '../frontend/open.js';
import type { TextEmbedding, Workload } from '../frontend/workload.js';
import type { LogitRows, Machine, Shape } from '../ir/network.js';
import { InputError } from '../support/errors.js';
import type { Progress } from '../support/progress.js';
import type { Design } from '../target/design/design.js';
import { checkOutputSize } from './processing/batch-size.js';
import {
  checkGeneration,
  type Generation,
  TextGenerator,
  type TextListener,
} from './processing/generation.js';
import { type Batch, type InputRequest, prepareInputs } from './processing/inputs.js';
import { collectOutputs, type Outputs } from './processing/outputs.js';
import { loadDetokenizer } from './processing/tokenizer.js';

export interface OpenDesign {
  readonly design: Design;
  readonly model: Model;
}

/** What is wanted of a decoder. */
export interface Wishes {
  readonly logits?: LogitRows;
  readonly generation?: Generation;
}

export interface Problem {
  readonly design: Design;
  readonly workload: Workload;
  readonly batch: Batch;
  readonly logits?: LogitRows;
  readonly generator?: TextGenerator;
}

export interface Answer extends Outputs {
  /** What was generated after each prompt. */
  readonly texts?: readonly string[];
}

export function checkWishes(
  shape: Shape,
  { logits, generation }: Wishes,
  longestPrompt?: number,
): void {
  if (logits && !shape.language) {
    throw new InputError(
      '--logits needs a decoder checkpoint with its output head; remove it, or use one',
    );
  }
  if (generation) checkGeneration(shape, generation.newTokens, longestPrompt);
}

export async function loadProblem(
  { design, model }: OpenDesign,
  input: InputRequest,
  progress: Progress,
  wishes: Wishes = {},
): Promise<Problem> {
  const { logits, generation } = wishes;
  // A given prompt is measured first, so that a refusal can name the size that would work.
  checkWishes(design.shape, input.kind === 'seed' ? wishes : { logits });
  const workload = await model.load();
  const room = design.shape.tokens - (generation?.newTokens ?? 0);
  const batch = await prepareInputs(
    workload,
    input.kind === 'seed' ? { length: room, ...input } : input,
  );
  for (const note of [...workload.notes, ...batch.warnings]) progress(`Warning: ${note}`);
  if (!generation) {
    checkOutputSize(design.shape, batch.sequences, logits);
    return { design, workload, batch, logits };
  }

  for (const [index, { keep }] of batch.sequences.entries()) {
    checkWishes(design.shape, wishes, keep.length);
    if (!keep.includes(1))
      throw new InputError(`Prompt ${index + 1} has no tokens; give it at least one`);
  }
  checkOutputSize(design.shape, batch.sequences, logits, generation.newTokens);
  for (const note of workload.generationNotes ?? []) progress(`Warning: ${note}`);
  const decode = await loadDetokenizer((workload.embedding as TextEmbedding).tokenizerFiles);
  const generator = new TextGenerator(workload, generation, logits ?? 'all', decode);
  return { design, workload, batch, logits, generator };
}

export function solve(problem: Problem, machine: Machine, listen?: TextListener): Answer {
  const { workload, batch, logits = 'all', generator } = problem;
  if (!generator) return collectOutputs(workload, batch, machine(batch.sequences, logits));
  const continuations = (batch.prompts ?? []).map((prompt, index) =>
    generator.continue(machine, prompt, index, listen),
  );
  const results = continuations.map(({ result }) => result);
  return {
    ...collectOutputs(
      workload,
      batch,
      results,
      continuations.map(({ ids }) => ids),
    ),
    texts: continuations.map(({ text }) => text),
  };
}
