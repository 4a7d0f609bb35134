/** One bit-exact run in Verilator with the default memory, beside its estimate. */

import { estimatePerformance, tasksFor } from '../src/analysis/estimate/estimate.js';
import type { Task } from '../src/analysis/estimate/rates.js';
import { type Verdict, verify } from '../src/analysis/sim/verify.js';
import { progress } from '../src/cli/command.js';
import type { Problem } from '../src/runtime/problem.js';
import { count, percent, signedPercent } from '../src/support/wording.js';

export type Simulation = Required<Verdict> & {
  readonly estimateError: number;
  readonly seconds: number;
};

export async function simulate(problem: Problem, tasks?: readonly Task[]): Promise<Simulation> {
  const started = performance.now();
  const { verdict } = await verify(problem, 'verilator', { stall: 0, seed: 1 }, progress);
  if (!verdict.passed)
    throw new Error(`The RTL differs from the model: ${JSON.stringify(verdict)}`);
  const measured = verdict as Required<Verdict>;
  const estimate = estimatePerformance(problem.design, tasks ?? tasksFor(problem.batch.sequences));
  const seconds = (performance.now() - started) / 1000;
  return { ...measured, estimateError: estimate.cycles / measured.cycles - 1, seconds };
}

export const RUN_HEADER = ['Waits: weights, vector, dependency', 'Estimate', 'Wall time'];

export function runCells({ counters, cycles, estimateError, seconds }: Simulation): string[] {
  const waits = [counters.waitWeights, counters.waitVector, counters.waitDependency];
  return [
    waits.map((waited) => percent(waited / cycles)).join(', '),
    signedPercent(estimateError),
    `${count(seconds)} s`,
  ];
}
