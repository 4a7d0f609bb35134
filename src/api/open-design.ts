/** The first step of every command: from a spec to a design. */
import { checkHls } from '../emit/hls/design.js';
import { openModel } from '../frontend/open.js';
import type { Spec } from '../frontend/spec/spec.js';
import type { OpenDesign } from '../runtime/problem.js';
import type { Progress } from '../support/progress.js';
import { resolveDesign } from '../target/design/design.js';

/** Reads no weights. */
export async function openDesign(spec: Spec, progress: Progress): Promise<OpenDesign> {
  const model = await openModel(spec, progress);
  const design = resolveDesign(spec, model.shape);
  checkHls(design);
  return { design, model };
}
