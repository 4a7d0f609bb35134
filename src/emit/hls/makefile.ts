/** The rules that build and run either form's bench with an ordinary compiler. */
import type { Shape } from '../../ir/shape.js';
import { render } from '../../support/templates.js';

/** Below about this much work, a run is shorter than the time that more optimisation takes. */
const WORTH_OPTIMISING = 2 ** 25;

export function hlsMakefile(top: string, { layers, tokens, dim }: Shape): string {
  const work = layers * tokens * dim * (dim + tokens);
  return render('templates/hls/hls.mk.hbs', { top, level: work < WORTH_OPTIMISING ? 1 : 3 });
}
