/** What a simulated run must satisfy. */
import { expect } from 'vitest';
import type { SimulatorName } from '../../src/analysis/sim/simulators.js';
import { verify } from '../../src/analysis/sim/verify.js';
import type { Problem } from '../../src/runtime/problem.js';
import { onModel, quiet } from './problems.js';

export async function expectEqualsModel(problem: Problem, simulator: SimulatorName, stall: number) {
  const { verdict, results } = await verify(problem, simulator, { stall, seed: 7 }, quiet);
  expect(verdict).toMatchObject({ passed: true, mismatches: 0 });
  expect(results).toEqual(onModel(problem));
  return verdict;
}
