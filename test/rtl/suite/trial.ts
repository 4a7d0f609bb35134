/**
 * A trial is one run of the RTL bench, with what must come of it. The usual tests, the mutation run
 * and the coverage run all go through the same ones.
 */
import { expect } from 'vitest';
import { estimatePerformance } from '../../../src/analysis/estimate/estimate.js';
import { type Golden, makeGolden } from '../../../src/analysis/sim/golden.js';
import { type BenchRun, buildBench } from '../../../src/analysis/sim/simulate.js';
import type { BenchOptions, SimulatorName } from '../../../src/analysis/sim/simulators.js';
import { judge, type Verdict } from '../../../src/analysis/sim/verify.js';
import { projectFiles } from '../../../src/emit/project/project.js';
import type { Problem } from '../../../src/runtime/problem.js';
import type { Files } from '../../../src/support/templates.js';
import { quiet } from '../../support/problems.js';

export type Edit = readonly [file: string, from: string, to: string];

export interface Trial {
  readonly problem: Problem;
  readonly golden: Golden;
  readonly options: BenchOptions;
  /** In place of the golden run's. */
  readonly vectors?: Files;
  /** Changes to the project, for a memory that misbehaves. */
  readonly edits?: readonly Edit[];
  check(verdict: Verdict, run: BenchRun): void;
}

export type Suite = Readonly<Record<string, () => Promise<Trial[]>>>;

export function edited(files: Files, edits: readonly Edit[]): Files {
  const result = new Map(files);
  for (const [file, from, to] of edits) {
    const source = result.get(file) as string;
    expect(source).toContain(from);
    result.set(
      file,
      source.replace(from, () => to),
    );
  }
  return result;
}

/** With stalls and a reset in mid-run, and then with neither, when the estimate has to agree too. */
export function rightRuns(problem: Problem, saturated = false): Trial[] {
  const golden = makeGolden(problem);
  const estimate = estimatePerformance(problem.design, golden.tasks);
  function equalsModel(verdict: Verdict, { results }: BenchRun) {
    expect(verdict).toMatchObject({ passed: true, mismatches: 0, saturated });
    expect(results).toEqual(golden.results);
    expect(verdict.bytesRead).toBe(estimate.bytesRead);
    expect(verdict.bytesWritten).toBe(estimate.bytesWritten);
    const counted = Object.values(verdict.counters ?? {}).reduce((sum, count) => sum + count);
    expect(counted, 'cycles put down to a cause').toBeLessThanOrEqual(verdict.cycles as number);
  }
  function keepsTime(verdict: Verdict, run: BenchRun) {
    equalsModel(verdict, run);
    // The first weights of a run take at least the memory's latency to come.
    expect(verdict.counters?.waitWeights).toBeGreaterThan(problem.design.memory.latency / 2);
    for (const key of ['cycles', 'decodeCycles'] as const) {
      if (estimate[key] === undefined) continue;
      expect(Math.abs(Number(estimate[key]) / Number(verdict[key]) - 1), key).toBeLessThan(0.05);
    }
  }
  const reset = Math.round(estimate.cycles / golden.launches.length / 2);
  return [
    { problem, golden, options: { stall: 0, seed: 7 }, check: keepsTime },
    { problem, golden, options: { stall: 50, seed: 7, reset }, check: equalsModel },
  ];
}

/** Builds the trial's bench, changed by `instrument`. What it gives runs it, with `more` vectors. */
export async function prepare(
  trial: Trial,
  simulator: SimulatorName,
  instrument = (project: Files) => project,
): Promise<(more?: Files) => Promise<void>> {
  const { problem, golden, options, vectors = golden.vectors, edits = [] } = trial;
  const project = instrument(edited(projectFiles(problem.design, true), edits));
  const bench = await buildBench(simulator, problem.design, project, options, quiet);
  return async (more = new Map()) => {
    const run = await bench.run(new Map([...vectors, ...more]));
    trial.check(judge(problem, golden, run, true), run);
  };
}
