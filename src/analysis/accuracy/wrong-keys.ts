/** Finds the keys of a spec that the weights' shapes cannot check, and that the user got wrong. */
import { ACTIVATION_NAMES, countKept, type Shape } from '../../ir/network.js';
import { runReference } from '../../ir/reference/reference.js';
import type { Problem } from '../../runtime/problem.js';
import { outputsOf } from './accuracy.js';
import { type Expected, ExpectedTally } from './expected.js';

/** Keys of `model`, with the values that they should have. */
export type Corrections = Readonly<Record<string, number | boolean | string>>;

interface Guess {
  readonly keys: Corrections;
  readonly shape: Shape;
}

/** A guess is believed if it leaves no more than this share of the error. */
const CONVINCING = 0.1;
const MOST_WRONG_KEYS = 3;

function otherHeads(shape: Shape): Guess[] {
  const { dim, attention } = shape;
  const { windows } = attention;
  if (new Set(windows).size > 1) return [];
  return Array.from({ length: dim }, (_, less) => less + 1)
    .filter((heads) => dim % heads === 0)
    .map((heads) => ({
      keys: { heads },
      shape: {
        ...shape,
        heads,
        kvHeads: heads,
        headDim: dim / heads,
        attention: { ...attention, windows: windows && new Array(heads).fill(windows[0]) },
      },
    }));
}

/** The shapes that differ in one key. A checkpoint's config.json settles all but `causal`. */
function neighbours(shape: Shape, isModule: boolean, knowsHeads: boolean): Guess[] {
  const { attention, block, language } = shape;
  const guesses = isModule && !knowsHeads ? otherHeads(shape) : [];
  if (attention.form === 'softmax' && !language) {
    const keys = { causal: !attention.causal };
    guesses.push({ keys, shape: { ...shape, attention: { ...attention, ...keys } } });
  }
  if (!block || !isModule) return guesses;
  const activations = ACTIVATION_NAMES.map((activation) => ({ activation }));
  for (const keys of [{ normFirst: !block.normFirst }, ...activations]) {
    guesses.push({ keys: keys as Corrections, shape: { ...shape, block: { ...block, ...keys } } });
  }
  return guesses;
}

/** Tries one key at a time on the float reference, with the batch's fullest sequence. */
export function findWrongKeys(problem: Problem, expected: Expected): Corrections | undefined {
  const { workload, batch } = problem;
  const counts = batch.sequences.map(({ keep }) => countKept(keep));
  const index = counts.indexOf(counts.reduce((most, count) => Math.max(most, count)));
  const sequence = batch.sequences[index];
  function tried(guess: Guess): Guess & { error: number } {
    const network = { ...workload.network, shape: guess.shape };
    const [result] = runReference(network, [sequence]);
    const tally = new ExpectedTally(problem, expected);
    tally.add(index, outputsOf({ ...workload, network }, sequence, result));
    return { ...guess, error: tally.error };
  }

  const isModule = workload.embedding.kind === 'hidden';
  // Tensors with an axis of heads have had that checked.
  const knowsHeads = expected.tensors.has('attentions') || (sequence.layout?.grids.length ?? 0) > 1;
  const given = tried({ keys: {}, shape: workload.network.shape });
  let best = given;
  for (let round = 0; round < MOST_WRONG_KEYS; round++) {
    const from = best;
    for (const { keys, shape } of neighbours(from.shape, isModule, knowsHeads)) {
      const next = tried({ keys: { ...from.keys, ...keys }, shape });
      if (next.error < best.error) best = next;
    }
    if (best === from) break;
  }
  return best.error < CONVINCING * given.error ? best.keys : undefined;
}
