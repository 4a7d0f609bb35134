/** What a script, or the environment around it, can do to the command line. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it, vi } from 'vitest';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { readAll, scratchFile, scratchFolder, tiny } from '../support/checkpoint-runs.js';
import { attnforge, attnforgeJson, inPackage, specFile } from '../support/cli.js';
import { NEAR_MEMORY } from '../support/problems.js';

const model = { kind: 'attention', heads: 2, dim: 6, tokens: 3 };
const SMALL = { model, hardware: { rows: 4, tokenTile: 3, memory: NEAR_MEMORY } };
const small = () => specFile(SMALL);
const onIcarus = () => ['verify', small(), '--sim', 'icarus'];
const CLI = inPackage('dist/cli.js');

/** Every sequence but the first is wholly masked. */
function maskedInput(batch: number): string {
  const path = join(scratchFolder(), 'in.npz');
  const tensors = {
    hidden_states: { shape: [batch, 3, 6], data: new Float32Array(batch * 18).fill(1) },
    attention_mask: { shape: [batch, 3], data: new Float32Array(batch * 3).fill(1, 0, 3) },
  };
  writeTensors(path, new Map(Object.entries(tensors)));
  return path;
}

describe('the command line', () => {
  it('answers --help and --version in JSON too', async () => {
    expect((await attnforgeJson(['verify', '--help'])).help).toContain('--stall');
    const { stdout } = await attnforge(['--version']);
    expect(stdout).toMatch(/^\d+\.\d+\.\d+$/);
    expect(JSON.parse((await attnforge(['--version', '--json=true'])).stdout)).toEqual({
      version: stdout,
    });
  });

  it('takes any word as a text', async () => {
    const texts = ['007', '- a', '--json', '', '--waves=1'].flatMap((text) => ['--text', text]);
    const spec = specFile({ model: { checkpoint: tiny('bert') } });
    expect((await attnforge(['run', spec, ...texts])).stdout).toMatch(/^Computed \w+ \[5, /);
  });

  it.each<[string, () => string[], RegExp]>([
    ['a negated path', () => ['generate', small(), '--no-out'], /--no-out is not a flag/],
    ['a flag for a path', () => ['generate', small(), '--out', '--force'], /followed by --force/],
    ['a value for a switch', () => ['verify', small(), '--waves=a.vcd'], /takes no value/],
    ['an empty spec path', () => ['estimate', ''], /spec is empty/],
    ['an empty batch', () => ['run', small(), '--input', maskedInput(0)], /\[0, 3, 6\]/],
    [
      'an output that cannot be written, before it reads the input',
      () => ['run', small(), '--input', 'none.npz', '--output', join(small(), 'out.npz')],
      /Cannot write .*part of the path is a file/,
    ],
  ])('exits 2 on %s', async (_, words, message) => {
    expect(await attnforgeJson(words())).toMatchObject({
      exitCode: 2,
      error: expect.stringMatching(message),
    });
  });

  it('does not ignore words after --', async () => {
    expect(await attnforge(['estimate', small(), '--', 'more'])).toMatchObject({ exitCode: 2 });
  });

  it('loads the model only for commands that run it', async () => {
    const trap = scratchFile('trap.cjs', 'WebAssembly.Instance = WebAssembly.instantiate = null;');
    const env = { NODE_OPTIONS: `--require "${trap}"` };
    expect(await attnforge(['estimate', small()], env)).toMatchObject({ exitCode: 0 });
    expect(await attnforge(['run', small(), '--input', maskedInput(1)], env)).toMatchObject({
      failed: true,
    });
  });

  it.each(['model', 'reference', 'icarus'])(
    'gives zeros for a masked sequence on %s',
    async (on) => {
      const output = join(scratchFolder(), 'out.npz');
      const words = ['run', small(), '--input', maskedInput(2), '--output', output, '--on', on];
      const report = await attnforgeJson(words);
      expect(report.exitCode).toBe(0);
      expect(Object.values(report)).not.toContain(null);
      const { data } = readAll(output).output;
      expect(data.subarray(0, 18)).not.toEqual(new Float32Array(18));
      expect(data.subarray(18)).toEqual(new Float32Array(18));
    },
  );
});

describe('a spec that is too large as a whole', () => {
  const block = { kind: 'block', layers: 256, tokens: 4 };
  it.each<[RegExp, object, object, string[]]>([
    [
      /engines: 16 .*one sum/,
      { ...model, heads: 1, dim: 16384 },
      { engines: 16 },
      ['--no-weights'],
    ],
    [
      /layers: 256 .*one loop/,
      { ...block, heads: 128, dim: 1024 },
      { engines: 1 },
      ['--no-weights'],
    ],
    [/layers: 256 .*lines of weights/, { ...block, heads: 1, dim: 8192 }, {}, ['--no-weights']],
    [
      /engines: 1 .*layer 0 .*builds at most/,
      { ...model, heads: 8192, dim: 8192 },
      { engines: 1, rows: 128 },
      [],
    ],
    [
      /tokenTile: 4096 .*a work memory of/,
      { ...model, heads: 64, dim: 64 },
      { rows: 128, tokenTile: 4096 },
      [],
    ],
  ])('exits 2 with %s', async (message, model, hardware, flags) => {
    const spec = specFile({ model, hardware: { rows: 4, ...hardware } });
    const out = join(scratchFolder(), 'out');
    expect(await attnforgeJson(['generate', spec, '--out', out, ...flags])).toMatchObject({
      exitCode: 2,
      error: expect.stringMatching(message),
    });
    expect(fs.existsSync(out)).toBe(false);
  });
});

describe('--out', () => {
  it.each([
    ['a folder where a file goes', (out: string) => fs.mkdirSync(join(out, 'Makefile'))],
    ['a broken link where a folder goes', (out: string) => fs.symlinkSync('none', join(out, 'tb'))],
  ])('is left as it was by %s', async (_, block) => {
    const out = scratchFolder();
    block(out);
    const before = fs.readdirSync(out);
    const words = ['generate', small(), '--out', out, '--force'];
    expect(await attnforge(words)).toMatchObject({ exitCode: 2 });
    expect(fs.readdirSync(out)).toEqual(before);
  });

  it('may be a link, and the project ignores BUILD and MEMORY in the environment', async () => {
    const out = join(scratchFolder(), 'link');
    fs.symlinkSync(scratchFolder(), out);
    await attnforge(['generate', specFile({ ...SMALL, name: 'attnforge_tb' }), '--out', out]);
    const env = { BUILD: 'x86_64-linux-gnu', MEMORY: '4G' };
    const { stdout } = await execa('make', ['-C', out, 'sim-icarus'], { env });
    expect(stdout).toContain('RESULT passed=1');
    expect(fs.readdirSync(out)).toContain('build');
  });
});

describe('a simulation', () => {
  it("is built without the user's settings for make", async () => {
    const env = { ATTNFORGE_CACHE: scratchFolder(), MAKEFLAGS: '-n', CXX: 'false', BUILD: 'other' };
    expect(await attnforgeJson(['verify', small(), '--sim', 'hls'], env)).toMatchObject({
      passed: true,
    });
  });

  it.each(['TMPDIR', 'ATTNFORGE_CACHE'])('names %s if it cannot be written', async (name) => {
    const { exitCode, error, stderr } = await attnforgeJson(onIcarus(), {
      [name]: join(small(), 'below a file'),
    });
    expect({ exitCode, error }).toEqual({ exitCode: 2, error: expect.stringContaining(name) });
    expect(stderr).not.toContain('Building');
  });

  it('dumps waves into a folder of any name, or says that it cannot', async () => {
    const cwd = join(scratchFolder(), 'my déjà vu');
    const waves = join(cwd, 'attnforge.vcd');
    const dump = () =>
      execa(process.execPath, [CLI, ...onIcarus(), '--waves'], { cwd, reject: false });
    fs.mkdirSync(waves, { recursive: true });
    expect(await dump()).toMatchObject({ exitCode: 2 });
    fs.rmdirSync(waves);
    expect(await dump()).toMatchObject({ exitCode: 0 });
    expect(fs.readFileSync(waves, 'utf8')).toContain('ap_clk');
  });

  it.each(['SIGINT', 'SIGTERM'] as const)('leaves no tool or folder after %s', async (signal) => {
    const [tools, TMPDIR] = [scratchFolder(), scratchFolder()];
    const pidFile = join(tools, 'pid');
    const script = `#!/bin/sh\necho $$ > "${pidFile}"\nwhile sleep 0.1; do :; done\n`;
    fs.writeFileSync(join(tools, 'vvp'), script, { mode: 0o755 });
    const run = attnforge(onIcarus(), { TMPDIR, PATH: `${tools}:${process.env.PATH}` });
    const patience = { timeout: 120_000 };
    await vi.waitFor(() => expect(fs.readFileSync(pidFile, 'utf8')).toMatch(/\d\n/), patience);
    run.kill(signal);
    expect(await run).toMatchObject({ signal });
    expect(fs.readdirSync(TMPDIR)).toEqual([]);
    const pid = Number(fs.readFileSync(pidFile, 'utf8'));
    await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), patience);
  });
});
