/** A project whose hosts drive its Verilated RTL. One build serves every model, by `compile --for`. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect } from 'vitest';
import { modelMachine } from '../../src/analysis/sim/golden.js';
import { compileImages } from '../../src/api/compile.js';
import type { CommonOptions } from '../../src/api/options.js';
import { projectFiles } from '../../src/emit/project/project.js';
import { writeProject } from '../../src/emit/project/write.js';
import { parseSpec } from '../../src/frontend/spec/spec.js';
import { solve } from '../../src/runtime/problem.js';
import type { InputRequest } from '../../src/runtime/processing/inputs.js';
import { predictions } from '../../src/runtime/processing/predictions.js';
import type { Tensor } from '../../src/support/files/tensor.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { expectClose, readAll, scratchFolder } from './checkpoint-runs.js';
import { inPackage } from './cli.js';
import { decoderProblem, greedy } from './decoders.js';
import { designOf } from './problems.js';

export const HOSTS = ['C++', 'Python'] as const;
type Host = (typeof HOSTS)[number] | 'PYNQ';
type Environment = Record<string, string>;

export const repeated = (flag: string, values: readonly unknown[]): string[] =>
  values.flatMap((value) => [flag, String(value)]);

export function tensorFile(name: string, tensors: Record<string, Tensor>): string {
  const path = join(scratchFolder(), name);
  writeTensors(path, new Map(Object.entries(tensors)));
  return path;
}

export class SimulatedBoard {
  readonly folder = mkdtempSync(join(tmpdir(), 'attnforge hosts '));
  readonly library = join(this.folder, 'build/host/libtiny_board.so');

  constructor(private readonly hardware: object) {}

  async build(model: object): Promise<void> {
    const design = await designOf({ name: 'tiny', model, hardware: this.hardware });
    await writeProject(this.folder, projectFiles(design, false), false);
    await execa('make', ['-C', this.folder, 'build-host', 'HOST_CXXFLAGS=-Wall -Wextra -Werror']);
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  async compile(model: object, options: CommonOptions = {}): Promise<void> {
    await compileImages(parseSpec({ model }, '.'), { ...options, for: this.folder });
  }

  start(program: string, words: string[], env: Environment = {}) {
    return execa(program, words, { cwd: this.folder, env, reject: false });
  }

  run(host: Host, words: string[], env?: Environment) {
    if (host === 'C++') return this.start('build/host/tiny_host', words, env);
    if (host === 'Python') {
      return this.start('python3', ['host/run.py', '--library', this.library, ...words], env);
    }
    for (const file of ['tiny.bit', 'tiny.hwh']) writeFileSync(join(this.folder, file), '');
    return this.start('python3', ['host/run.py', '--bitstream', 'tiny.bit', ...words], {
      PYTHONPATH: inPackage('test/board'),
      PYTHONDONTWRITEBYTECODE: '1',
      BOARD_LIBRARY: this.library,
    });
  }

  /** What the bit-accurate model gives, on hardware of the model's own. */
  async onModel(model: object, input: InputRequest, newTokens?: number) {
    const wishes = newTokens ? { ...greedy(newTokens), logits: 'last' as const } : {};
    const problem = await decoderProblem({ model, hardware: this.hardware }, input, wishes);
    const answer = solve(problem, modelMachine(problem).machine);
    const ids = (problem.batch.prompts ?? []).map(({ ids }) => Array.from(ids));
    return { ...answer, ids, predictions: predictions(answer, problem.batch) };
  }

  /**
   * What the accelerator computes must have the model's bits. What the host pools may differ in
   * its last ones, with the platform's tanh and order of sums. Gives the printed lines.
   */
  async expectTensors(host: Host, words: string[], want: ReadonlyMap<string, Tensor>) {
    const output = join(scratchFolder(), host === 'C++' ? 'out.safetensors' : 'out.npz');
    const all = [...words, '--timeout', '600', '--output', output];
    const { exitCode, stdout, stderr } = await this.run(host, all);
    expect(exitCode, stderr).toBe(0);
    expect(/self-test passed: [1-9]/.test(stderr)).toBe(!words.includes('--no-self-test'));
    const got = readAll(output);
    expect(Object.keys(got).sort()).toEqual([...want.keys()].sort());
    for (const [name, tensor] of want) {
      const pooled = tensor.shape.length === 2 && name !== 'sequences';
      expectClose(got[name], tensor, pooled ? 1e-6 : 0);
    }
    return stdout.split('\n');
  }

  /** Python takes the texts, and C++ the ids that attnforge makes of them. */
  async expectTexts(model: object, texts: string[], newTokens?: number, ...flags: string[]) {
    await this.compile(model);
    const want = await this.onModel(model, { kind: 'texts', texts }, newTokens);
    const more = [...flags, ...(newTokens ? ['--new-tokens', String(newTokens)] : [])];
    const [ids, words] = [repeated('--ids', want.ids), repeated('--text', texts)];
    return {
      want,
      cpp: await this.expectTensors('C++', [...ids, ...more], want.tensors),
      python: await this.expectTensors('Python', [...words, ...more], want.tensors),
    };
  }
}
