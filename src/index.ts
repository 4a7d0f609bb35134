/** The library: the commands of the same names, as functions. They print nothing. */

import { type Estimate, estimate as estimateDesign } from './analysis/estimate/estimate.js';
import type { Verdict } from './analysis/sim/verify.js';
import {
  checkEstimateOptions,
  checkGenerateOptions,
  checkRunOptions,
  checkVerifyOptions,
} from './api/check-options.js';
import { workFor } from './api/estimate.js';
import { type Generated, generateProject } from './api/generate.js';
import { openDesign } from './api/open-design.js';
import {
  type CommonOptions,
  type EstimateOptions,
  type GenerateOptions,
  progressOf,
  type RunOptions,
  type VerifyOptions,
} from './api/options.js';
import { type RunResult, runInput } from './api/run.js';
import { verifyDesign } from './api/verify.js';
import { loadSpec, parseSpec } from './frontend/spec/spec.js';
import type { SpecInput as Spec } from './frontend/spec/spec-input.js';
import type { OpenDesign } from './runtime/problem.js';

export { InputError, ToolError } from './support/errors.js';
export type { Tensor } from './support/files/tensor.js';
export type {
  Estimate,
  EstimateOptions,
  Generated,
  GenerateOptions,
  RunOptions,
  RunResult,
  Spec,
  Verdict,
  VerifyOptions,
};

/** Checks a spec and gives it back. Its paths are relative to the current folder. */
export function defineSpec(spec: Spec): Spec {
  parseSpec(spec, '.');
  return spec;
}

const open = (spec: Spec | string, options: CommonOptions): Promise<OpenDesign> =>
  openDesign(typeof spec === 'string' ? loadSpec(spec) : parseSpec(spec, '.'), progressOf(options));

/** Writes a project: RTL, HLS, benches, golden vectors, hosts and vendor scripts. */
export async function generate(spec: Spec | string, options: GenerateOptions): Promise<Generated> {
  const checked = checkGenerateOptions(options);
  return generateProject(await open(spec, checked), checked);
}

/** Cycles, traffic and resources, with no simulation. */
export async function estimate(
  spec: Spec | string,
  options: EstimateOptions = {},
): Promise<Estimate> {
  const checked = checkEstimateOptions(options);
  const opened = await open(spec, checked);
  return estimateDesign(opened.design, (await workFor(opened, checked)).tasks);
}

/** Runs tensors, text or images on the bit-accurate model, the float reference or a simulator. */
export async function run(spec: Spec | string, options: RunOptions): Promise<RunResult> {
  const checked = checkRunOptions(options);
  return runInput(await open(spec, checked), checked);
}

/** Simulates the hardware and compares every bit with the model. A mismatch is not thrown. */
export async function verify(spec: Spec | string, options: VerifyOptions = {}): Promise<Verdict> {
  const checked = checkVerifyOptions(options);
  return verifyDesign(await open(spec, checked), checked);
}
