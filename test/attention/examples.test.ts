import { it } from 'vitest';
import { openDesign } from '../../src/api/open-design.js';
import { loadSpec } from '../../src/frontend/spec/spec.js';
import { loadProblem } from '../../src/runtime/problem.js';
import { inPackage } from '../support/cli.js';
import { expectNearReference } from '../support/forms.js';
import { quiet } from '../support/problems.js';

it.each(['core', 'causal-window', 'sparse', 'three-pass', 'linear', 'low-rank', 'backward'])(
  'examples/%s.yaml runs on the model, near the reference',
  async (name) => {
    const opened = await openDesign(loadSpec(inPackage(`examples/${name}.yaml`)), quiet);
    expectNearReference(await loadProblem(opened, { kind: 'seed', seed: 1 }, quiet), 0.03);
  },
);
