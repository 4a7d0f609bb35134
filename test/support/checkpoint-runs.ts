/** Shorthands for the tests of specs, files, checkpoints, host steps and the reference. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { openModel } from '../../src/frontend/open.js';
import { parseSpec } from '../../src/frontend/spec/spec.js';
import type { Model, Workload } from '../../src/frontend/workload.js';
import { runReference } from '../../src/ir/reference/reference.js';
import { type InputRequest, prepareInputs } from '../../src/runtime/processing/inputs.js';
import { collectOutputs } from '../../src/runtime/processing/outputs.js';
import { InputError } from '../../src/support/errors.js';
import type { Tensor } from '../../src/support/files/tensor.js';
import { openTensors } from '../../src/support/files/tensor-files.js';
import { writeAtomically } from '../../src/support/files/writing.js';
import { type TinyFamily, type TinyOptions, writeTinyCheckpoint } from './checkpoint.js';

export const fixture = (name: string): string =>
  fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));

/** Removed when the test that asked for it ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'attnforge test '));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchFile(name: string, contents: string | Uint8Array): string {
  const path = join(scratchFolder(), name);
  writeAtomically(path, contents);
  return path;
}

export const tiny = (family: TinyFamily, options?: TinyOptions): string =>
  writeTinyCheckpoint(scratchFolder(), family, options);

export const writeJson = (folder: string, file: string, value: unknown): void =>
  writeAtomically(join(folder, file), JSON.stringify(value));

export function editJson(folder: string, file: string, changes: object): void {
  writeJson(folder, file, { ...JSON.parse(readFileSync(join(folder, file), 'utf8')), ...changes });
}

export const open = (model: object): Promise<Model> =>
  openModel(parseSpec({ model }, scratchFolder()), () => {});

export const load = async (model: object): Promise<Workload> => (await open(model)).load();

export async function runFloat(workload: Workload, request: InputRequest) {
  const batch = await prepareInputs(workload, request);
  const results = runReference(workload.network, batch.sequences);
  const { tensors, labels } = collectOutputs(workload, batch, results);
  return { tensors: Object.fromEntries(tensors), labels, warnings: batch.warnings };
}

export function readAll(path: string): Record<string, Tensor> {
  const stored = [...openTensors(path)];
  return Object.fromEntries(
    stored.map(([name, { shape, read }]) => [name, { shape, data: read() }]),
  );
}

export function expectClose(got: Tensor, want: Tensor, tolerance = 1e-5): void {
  expect(got.shape).toEqual(want.shape);
  const worst = want.data.reduce((most, x, i) => Math.max(most, Math.abs(x - got.data[i])), 0);
  expect(worst).toBeLessThanOrEqual(tolerance);
}

/** The message of the InputError that `action` must end in. */
export async function refusal(action: () => unknown): Promise<string> {
  try {
    await action();
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
  throw new Error('The input was accepted');
}
