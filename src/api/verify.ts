/** Simulates the hardware, and compares it with the model. */
import { resolve } from 'node:path';
import { type Verdict, verify } from '../analysis/sim/verify.js';
import { checkDeviceMemory } from '../compiler/device-memory.js';
import { loadProblem, type OpenDesign } from '../runtime/problem.js';
import { InputError } from '../support/errors.js';
import { checkWritable } from '../support/files/writing.js';
import {
  inputOrSeeded,
  progressOf,
  USUAL_SEED,
  type VerifyOptions,
  wishesFrom,
} from './options.js';

export async function verifyDesign(opened: OpenDesign, options: VerifyOptions): Promise<Verdict> {
  const { design } = opened;
  const { sim = 'verilator', seed = USUAL_SEED, stall = 0 } = options;
  const progress = progressOf(options);
  const waves = options.waves ? resolve(`${design.name}.vcd`) : undefined;
  if (sim === 'hls' && waves) {
    throw new InputError('--waves: hls has no signals to dump; use verilator or icarus');
  }
  checkDeviceMemory(design);
  if (waves) checkWritable(waves);
  const problem = await loadProblem(opened, inputOrSeeded(options), progress, wishesFrom(options));
  if (problem.design !== design) checkDeviceMemory(problem.design);
  const { verdict } = await verify(problem, sim, { seed, stall, waves }, progress);
  if (waves) progress(`Wrote ${waves}`);
  return verdict;
}
