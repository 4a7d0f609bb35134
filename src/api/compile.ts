/** Writes the vectors of a model, for hardware that was generated earlier. */

import { VECTORS_FOLDER } from '../analysis/sim/simulators.js';
import { writeProject } from '../emit/project/write.js';
import type { Spec } from '../frontend/spec/spec.js';
import { loadProblem } from '../runtime/problem.js';
import { SATURATED } from '../support/progress.js';
import type { Generated } from './generate.js';
import { type CommonOptions, inputOrSeeded, progressOf, wishesFrom } from './options.js';
import { projectVectors } from './project-vectors.js';
import { openForHardware } from './retarget.js';

export interface CompileOptions extends CommonOptions {
  /** The folder that `generate` wrote. */
  readonly for: string;
  /** The folder whose `vectors/` is written; by default the same. */
  readonly out?: string;
  /** Overwrites edited files. */
  readonly force?: boolean;
}

export async function compileImages(spec: Spec, options: CompileOptions): Promise<Generated> {
  const { out = options.for, force = false } = options;
  const progress = progressOf(options);
  const [input, wishes] = [inputOrSeeded(options), wishesFrom(options)];
  const opened = await openForHardware(spec, options.for, progress);
  const problem = await loadProblem(opened, input, progress, wishes);
  const { files, saturated } = await projectVectors(problem, progress);
  if (saturated) progress(SATURATED);
  for (const name of await writeProject(out, files, force, `${VECTORS_FOLDER}/`)) {
    progress(`Warning: ${name} is no part of this model, but was kept since you edited it`);
  }
  return { out, files: [...files.keys()].sort() };
}
