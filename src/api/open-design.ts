/** The first step of every command: from a spec to a design. */

import { resolveDesign } from '../compiler/design.js';
import { checkHls } from '../emit/hls/design.js';
import { openModel } from '../frontend/open.js';
import type { ModelSpec, Spec } from '../frontend/spec/spec.js';
import { mostKeys, type Shape } from '../ir/shape.js';
import type { OpenDesign } from '../runtime/problem.js';
import type { Lengths } from '../runtime/processing/inputs.js';
import type { Progress } from '../support/progress.js';

/** The model with room for `lengths`, or undefined if `shape` has that room already. */
function lengthened(model: ModelSpec, shape: Shape, lengths: Lengths): ModelSpec | undefined {
  const tokens = Math.max(shape.tokens, lengths.tokens);
  if (model.kind !== 'core') return tokens > shape.tokens ? { ...model, tokens } : undefined;
  const keys = model.keys ?? Math.max(tokens, lengths.keys ?? 0);
  return tokens > shape.tokens || keys > mostKeys(shape) ? { ...model, tokens, keys } : undefined;
}

/** Reads no weights. */
export async function openDesign(spec: Spec, progress: Progress): Promise<OpenDesign> {
  const model = await openModel(spec, progress);
  const design = resolveDesign(spec, model.graph);
  checkHls(design);
  async function grow(lengths: Lengths): Promise<OpenDesign | undefined> {
    const longer = lengthened(spec.model, design.shape, lengths);
    return longer && openDesign({ ...spec, model: longer }, progress);
  }
  return { design, model, grow: spec.model.tokens ? undefined : grow };
}

/** For hardware that is written out, whose size must follow from the spec alone. */
export const fixedSize = ({ design, model }: OpenDesign): OpenDesign => ({ design, model });
