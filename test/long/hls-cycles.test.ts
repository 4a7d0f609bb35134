import { expect, it } from 'vitest';
import { kernelCycles } from '../../src/analysis/estimate/hls-kernel-cycles.js';
import { hlsSources } from '../../src/emit/hls/sources.js';
import { Project, testFile } from '../hls/project.js';
import { formProblem, holes, THREE_PASS } from '../support/forms.js';
import { designOf, ones } from '../support/problems.js';

const TOLERANCE = 0.15;

async function timedProject(spec: object): Promise<Project> {
  const design = await designOf(spec);
  const sources = hlsSources(design);
  for (const [path, text] of sources) {
    sources.set(path, String(text).replace(/#pragma HLS PIPELINE II=(.*)/g, 'timed::now() += $1;'));
  }
  const project = new Project(design, sources, ['g++', '-O1', '-include', testFile('clock.hpp')]);
  const platform = 'hls/attnforge/platform.hpp';
  project.edit(platform, 'using simulation::Stream', 'using timed::Stream');
  project.edit(platform, '::attnforge::simulation::declare', '::timed::declare');
  await project.link();
  return project;
}

const attention = { kind: 'attention', tokens: 128 };
const core = { kind: 'core', tokens: 256 };

it.each([
  [{ ...attention, heads: 12, dim: 384 }, { engines: 4, rows: 32, cols: 32 }, {}],
  [{ ...attention, heads: 3, dim: 48 }, { engines: 2, rows: 8, cols: 16 }, {}],
  [{ ...core, heads: 8, headDim: 64 }, { engines: 4, rows: 32, cols: 32 }, {}],
  [
    { ...core, heads: 6, kvHeads: 2, headDim: 32, causal: true },
    { engines: 2, rows: 8, cols: 16 },
    {},
  ],
  [{ ...core, heads: 3, headDim: 16 }, { engines: 2, rows: 16, cols: 8, busBits: 128 }, THREE_PASS],
])('the estimate for %j on %j is near what its IIs imply', async (model, hardware, numerics) => {
  const spec = { model, hardware, numerics };
  const project = await timedProject(spec);
  for (const mask of [ones(model.tokens), holes(model.tokens / 2)]) {
    const problem = await formProblem(spec, [mask]);
    project.solve(problem);
    const { stdout, exitCode } = await project.bench();
    expect(exitCode).toBe(0);
    const simulated = Number(/^CYCLES (\d+)$/m.exec(stdout)?.[1]);
    const estimated = kernelCycles(problem.design, problem.batch.sequences[0]);
    console.log(`estimated ${estimated}, simulated ${simulated}`);
    expect.soft(Math.abs(estimated / simulated - 1)).toBeLessThan(TOLERANCE);
  }
});
