/** The estimate against simulation on random specs, each of which must also be bit-exact. */

import { openDesign } from '../src/api/open-design.js';
import { progress } from '../src/cli/command.js';
import { signedPercent } from '../src/support/wording.js';
import { Dice, randomBatch, randomSpec } from './random-specs.js';
import { simulate } from './simulation.js';
import type { Row, Section } from './table.js';

const SPECS = 30;
/** The estimate's delays were checked on seeds below this one. */
const FIRST_SEED = 2000;

export const estimates: Section = {
  title: 'Estimated against simulated cycles',
  header: ['Random specs', 'Mean size of the error', 'Worst error', 'Goal'],
  async *rows(): AsyncIterable<Row> {
    const errors: number[] = [];
    for (let seed = FIRST_SEED; seed < FIRST_SEED + SPECS; seed++) {
      const dice = new Dice(seed);
      const { design, model } = await openDesign(randomSpec(dice), progress);
      const batch = {
        sequences: randomBatch(dice, design.shape.tokens, design.shape.dim),
        warnings: [],
      };
      errors.push((await simulate({ design, workload: await model.load(), batch })).estimateError);
      progress(`Seed ${seed}: ${signedPercent(errors[errors.length - 1])}`);
    }
    const [worst] = errors.toSorted((a, b) => Math.abs(b) - Math.abs(a));
    const mean = errors.reduce((sum, error) => sum + Math.abs(error), 0) / SPECS;
    yield {
      cells: [SPECS, `${(100 * mean).toFixed(2)}%`, signedPercent(worst), '5%'],
      met: Math.abs(worst) <= 0.05,
    };
  },
};
