/** Whether the hardware would give the user's own outputs, and whose fault it is if not. */

import type { Spec } from '../../frontend/spec/spec.js';
import type { Problem } from '../../runtime/problem.js';
import type { Progress } from '../../support/progress.js';
import { type Accuracy, measureAccuracy } from './accuracy.js';
import { ExpectedTally, readExpected } from './expected.js';
import type { Distance } from './measures.js';
import { type Corrections, findWrongKeys } from './wrong-keys.js';

/** Above what INT8 costs a deep model, and below what a wrong key usually does. */
const USUAL_TOLERANCE = 0.1;

/** Float frameworks differ by less than this, even in half precision. */
const FLOAT_NOISE = 0.005;

export interface Judgement {
  readonly passed: boolean;
  readonly tolerance: number;
  /** How far each expected tensor is from the model's, and from the float reference's. */
  readonly model: Readonly<Record<string, Distance>>;
  readonly reference: Readonly<Record<string, Distance>>;
  /** The float reference disagrees too, so rounding is not the cause. */
  readonly isOtherModel: boolean;
  readonly corrections?: Corrections;
}

/** With no tolerance given, a key that is found to be wrong fails, however little it changes. */
export async function judgeAccuracy(
  spec: Spec,
  problem: Problem,
  path: string,
  given: number | undefined,
  progress: Progress,
): Promise<{ accuracy: Accuracy; judgement: Judgement }> {
  const expected = readExpected(path, problem);
  for (const warning of expected.warnings) progress(`Warning: ${warning}`);
  const model = new ExpectedTally(problem, expected);
  const reference = new ExpectedTally(problem, expected);
  const accuracy = measureAccuracy(problem, {
    progress,
    outputs(sequence, fixed, float): void {
      model.add(sequence, fixed);
      reference.add(sequence, float);
    },
  });
  // Outputs that the hardware itself gave are far nearer to the model than to the reference.
  const isOtherModel = reference.error > FLOAT_NOISE && model.error > reference.error / 2;
  const corrections = isOtherModel ? await findWrongKeys(spec, problem, expected) : undefined;
  const tolerance = given ?? USUAL_TOLERANCE;
  return {
    accuracy,
    judgement: {
      passed: model.error <= tolerance && (given !== undefined || !corrections),
      tolerance,
      model: model.distances,
      reference: reference.distances,
      isOtherModel,
      corrections,
    },
  };
}
