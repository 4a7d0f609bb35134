import { expect, it } from 'vitest';
import { makeGolden } from '../../src/analysis/sim/golden.js';
import { mergeCapacities } from '../../src/target/design/capacity.js';
import { runsOn, setupCommand } from '../../src/target/design/compatibility.js';
import { featureSet } from '../../src/target/isa/features.js';
import { MISFITS } from '../support/misfits.js';
import { designOf, problemOf } from '../support/problems.js';

const hardware = { engines: 1, rows: 4, cols: 4 };
const GELU = { kind: 'block', heads: 2, dim: 16, ffn: 8, tokens: 4, activation: 'gelu' };
const SILU = { ...GELU, dim: 8, ffn: 64, activation: 'silu', causal: true };

it('merged hardware runs both programs, and neither runs on the hardware of the other', async () => {
  const [a, b] = [
    await designOf({ model: GELU, hardware }),
    await designOf({ model: SILU, hardware }),
  ];
  const both = { ...a, capacity: mergeCapacities(a.needs, b.needs) };
  const runs = [a, b, both].map((built) =>
    [a, b].map((one) => runsOn(built, setupCommand(one, 0))),
  );
  expect(runs).toEqual([
    [true, false],
    [false, true],
    [true, true],
  ]);
});

it.each(MISFITS)('a program that needs %s does not run', async (_, change) => {
  const design = await designOf({ model: GELU, hardware });
  expect(runsOn(design, change(setupCommand(design, 0)))).toBe(false);
});

it('the emulator refuses a command whose feature the setup leaves out', async () => {
  const problem = await problemOf({ model: GELU, hardware }, '11');
  const { needs } = problem.design;
  const features = featureSet({ ...needs.features, gelu: false });
  const design = { ...problem.design, needs: { ...needs, features } };
  expect(() => makeGolden({ ...problem, design })).toThrow('uses gelu, which setup does not name');
});
