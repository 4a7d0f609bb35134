/** The form with DSP48E2 instances is held to the same results as the portable one. */
import { expect, it } from 'vitest';
import { inPrimitiveForm } from '../support/dsp48e2.js';
import { Project } from '../vendor/project.js';
import { expectUnitRight, UNITS } from './suite/units.js';

const WITH_DSPS = ['activation', 'scale', 'accumulator_lane'];

it.each(Object.keys(UNITS).filter((name) => WITH_DSPS.includes(UNITS[name].module)))('%s', (name) =>
  expectUnitRight(UNITS[name], inPrimitiveForm),
);

it('a whole block passes its bench', async () => {
  const project = await Project.of(
    {
      model: { kind: 'block', heads: 2, dim: 14, ffn: 19, tokens: 9, activation: 'gelu' },
      hardware: { device: 'kv260', rows: 4, cols: 16, pack: true },
    },
    { weights: true },
  );
  const output = await project.make('sim-dsp48e2 STALL=20');
  expect(project.read('build/verilator-dsp48e2/Vbench__ver.d')).toContain('DSP48E2.sv');
  expect(output).toMatch(/RESULT passed=1 compared=[1-9]\d+ mismatches=0/);
});
