/** The work that an estimate is for. */

import { outlineOf, tasksFor } from '../analysis/estimate/estimate.js';
import type { Task } from '../analysis/estimate/rates.js';
import type { Outline } from '../ir/sequence.js';
import type { Shape } from '../ir/shape.js';
import { checkWishes, loadProblem, type OpenDesign, type Wishes } from '../runtime/problem.js';
import { InputError } from '../support/errors.js';
import { LIMITS } from '../support/limits.js';
import type { Design } from '../target/design/design.js';
import { type EstimateOptions, inputFrom, progressOf, wishesFrom } from './options.js';

export interface Work {
  readonly batch: readonly Outline[];
  readonly tasks: readonly Task[];
}

const workOf = (batch: readonly Outline[], { logits, generation }: Wishes): Work => ({
  batch,
  tasks: tasksFor(batch, logits, generation?.newTokens),
});

/** Without lengths, the batch is one sequence that is as long as it can be. */
export function workOfLengths(shape: Shape, options: EstimateOptions): Work {
  const { lengths } = options;
  const wishes = wishesFrom(options);
  checkWishes(
    shape,
    wishes,
    lengths?.reduce((most, length) => Math.max(most, length)),
  );
  const tooLong = lengths?.find((length) => length > shape.tokens);
  if (tooLong) {
    throw new InputError(
      `--lengths: ${tooLong} is more than model.tokens, ${shape.tokens}; raise that`,
    );
  }
  const room = shape.tokens - (wishes.generation?.newTokens ?? 0);
  return workOf(
    (lengths ?? [room]).map((length) => outlineOf(shape, length)),
    wishes,
  );
}

/** Gives the design too, which may have grown to take the work. */
export async function workFor(
  opened: OpenDesign,
  options: EstimateOptions,
): Promise<Work & { readonly design: Design }> {
  const { lengths, newTokens = 0 } = options;
  const input = inputFrom(options);
  if (!input) {
    const longest = lengths?.reduce((most, length) => Math.max(most, length));
    const tokens = Math.min((longest ?? 0) + newTokens, LIMITS.tokens);
    const { design } = (lengths && (await opened.grow?.({ tokens }))) ?? opened;
    return { design, ...workOfLengths(design.shape, options) };
  }
  if (lengths) throw new InputError('--lengths and an input were both given; give one');
  const wishes = wishesFrom(options);
  const { design, batch } = await loadProblem(opened, input, progressOf(options), wishes);
  return { design, ...workOf(batch.sequences, wishes) };
}
