/** Whatever stops a run, the folder holds whole files, and the next run needs no --force. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { writeProject } from '../../src/emit/project/write.js';
import { refusal, scratchFolder } from '../support/checkpoint-runs.js';
import { attnforge, inPackage, specFile } from '../support/cli.js';

const OLD = { a: 'old a', 'rtl/b': 'old b', 'rtl/gone': 'old', same: 'same' };
const NEW = { a: 'new a', 'rtl/b': 'new b', 'more/deep/c': 'new c', same: 'same' };
const THIRD = { a: 'third a', 'rtl/b': 'third b' };

const write = (folder: string, files: object) =>
  writeProject(folder, new Map(Object.entries(files)), false);

async function folderWith(files: object): Promise<string> {
  const folder = scratchFolder();
  await write(folder, files);
  return folder;
}

/** Everything under the folder. A folder's contents are null. */
function treeOf(folder: string): Record<string, string | null> {
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const read = (path: string) => (fs.statSync(path).isFile() ? fs.readFileSync(path, 'hex') : null);
  return Object.fromEntries(names.map((name) => [name, read(join(folder, name))]));
}

const filesIn = (folder: string) =>
  Object.fromEntries(Object.entries(treeOf(folder)).filter(([, contents]) => contents !== null));

/**
 * Writes NEW in a process whose group gets `signal` at one call of a function of `fs`, in itself or
 * in the process that renames for it. A power cut stops that one too.
 */
async function signalled(
  folder: string,
  signal: string,
  call: string,
  count: number,
  powerCut = false,
) {
  const trap = `
    import fs from 'node:fs';
    process.env.WRITER ??= process.pid;
    const real = fs.${call};
    let left = ${count};
    fs.${call} = (...given) => {
      if (--left === 0) process.kill(-process.env.WRITER, '${signal}');
      if (left === 0 && ${powerCut}) process.kill(process.pid, 'SIGKILL');
      return real(...given);
    };`;
  const script = `
    import { writeProject } from './dist/emit/project/write.js';
    await writeProject(process.argv[1], new Map(Object.entries(${JSON.stringify(NEW)})), false);`;
  const ended = await execa(process.execPath, ['--input-type=module', '-e', script, folder], {
    cwd: inPackage(''),
    env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(trap)}` },
    detached: true,
    reject: false,
  });
  expect(ended.signal, ended.stderr).toBe(signal);
}

test.each([
  ['mkdirSync', 2],
  ['writeFileSync', 5],
  ['fsyncSync', 3],
] as const)('a disk that is full at any %s changes nothing', async (call, calls) => {
  const folder = await folderWith(OLD);
  const before = treeOf(folder);
  const real = fs[call] as (...given: unknown[]) => undefined;
  for (let failing = 1; failing <= calls; failing++) {
    let left = failing;
    const spy = vi.spyOn(fs, call).mockImplementation((...given: unknown[]) => {
      if (--left !== 0) return real(...given);
      throw Object.assign(new Error('No space'), { code: 'ENOSPC', syscall: 'write' });
    });
    const message = await refusal(() => write(folder, NEW)).finally(() => spy.mockRestore());
    expect(message).toContain('the disk is full');
    expect(treeOf(folder)).toEqual(before);
  }
});

test('generate keeps the earlier project when the system refuses a write', async () => {
  const specOf = (dim: number) => specFile({ model: { kind: 'attention', heads: 2, dim } });
  const out = scratchFolder();
  expect((await attnforge(['generate', specOf(8), '--out', out])).exitCode).toBe(0);
  const before = treeOf(out);
  // The sources are under this limit, and the vectors are over it.
  const limited = ['-c', 'ulimit -f 48; exec "$@"', 'bash', process.execPath];
  const words = [inPackage('dist/cli.js'), 'generate', specOf(128), '--out', out];
  const { exitCode, stderr } = await execa('bash', [...limited, ...words], { reject: false });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(`Cannot write ${out}`)]);
  expect(treeOf(out)).toEqual(before);
});

test('Ctrl-C leaves the old files or the new, and nothing else', async () => {
  const folder = await folderWith(OLD);
  const before = treeOf(folder);
  await signalled(folder, 'SIGINT', 'writeFileSync', 3);
  expect(treeOf(folder)).toEqual(before);
  await signalled(folder, 'SIGINT', 'renameSync', 2);
  expect(treeOf(folder)).toEqual(treeOf(await folderWith(NEW)));

  const parent = scratchFolder();
  await signalled(join(parent, 'new/out'), 'SIGTERM', 'writeFileSync', 3);
  expect(treeOf(parent)).toEqual({});
});

test('a kill leaves the earlier files, and the next run removes the drafts', async () => {
  const folder = await folderWith(OLD);
  const before = treeOf(folder);
  await signalled(folder, 'SIGKILL', 'writeFileSync', 5);
  expect(treeOf(folder)).toMatchObject(before);
  expect(Object.keys(treeOf(folder)).filter((name) => /incomplete$/.test(name))).toHaveLength(4);
  await write(folder, THIRD);
  expect(filesIn(folder)).toEqual(filesIn(await folderWith(THIRD)));
});

test.each([1, 2, 4])('a kill at rename %i leaves all the new files', async (count) => {
  const folder = await folderWith(OLD);
  const whole = treeOf(await folderWith(NEW));
  await signalled(folder, 'SIGKILL', 'renameSync', count);
  await vi.waitFor(() => expect(treeOf(folder)).toEqual(whole), { timeout: 60_000 });
});

test("after a power cut between renames, the next run tells its own files from the user's", async () => {
  const folder = await folderWith(OLD);
  await signalled(folder, 'SIGKILL', 'renameSync', 4, true);
  expect(fs.readFileSync(join(folder, 'more/deep/c'), 'utf8')).toBe('new c');
  fs.writeFileSync(join(folder, 'a'), 'mine');
  expect(await refusal(() => write(folder, THIRD))).toContain('overwritten: a (edited). ');
  fs.rmSync(join(folder, 'a'));
  await write(folder, THIRD);
  expect(filesIn(folder)).toEqual(filesIn(await folderWith(THIRD)));
});

test('of two runs at once, the second is refused', async () => {
  const folder = await folderWith(OLD);
  const first = write(folder, NEW);
  expect(await refusal(() => write(folder, THIRD))).toContain(`process ${process.pid}`);
  await first;
  expect(treeOf(folder)).toEqual(treeOf(await folderWith(NEW)));

  fs.writeFileSync(join(folder, `.attnforge.${process.ppid}-0.plan`), '');
  expect(await refusal(() => write(folder, THIRD))).toContain(`process ${process.ppid}`);
});
