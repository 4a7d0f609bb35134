/** Writes that fail, and runs that share a cache. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { draftPath, writeAtomically } from '../../src/support/files/writing.js';
import { cachedBuild } from '../../src/support/tools/cache.js';
import { refusal, scratchFile, scratchFolder } from '../support/checkpoint-runs.js';
import { inPackage, specFile } from '../support/cli.js';
import { npyHeader } from '../support/sparse-files.js';

const inShell = (script: string, ...words: string[]) =>
  execa('bash', ['-c', script, process.execPath, inPackage('dist/cli.js'), ...words], {
    reject: false,
  });

const spec = (): string => specFile({ model: { kind: 'attention', heads: 1, dim: 64 } });
const input = (): string =>
  scratchFile('in.npy', Buffer.concat([npyHeader('<f4', [16, 64]), Buffer.alloc(4096)]));

test('a write that runs out of room leaves the earlier output whole', async () => {
  const folder = scratchFolder();
  const output = join(folder, 'out.npz');
  fs.writeFileSync(output, 'earlier');
  // As on a full disk, the first kilobyte is written and the rest fails.
  const script = 'ulimit -f 1; exec "$0" "$@"';
  expect(
    await inShell(script, 'run', spec(), '--input', input(), '--output', output),
  ).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(`Cannot write ${output}: the file is larger than`),
  });
  expect(fs.readdirSync(folder)).toEqual(['out.npz']);
  expect(fs.readFileSync(output, 'utf8')).toBe('earlier');
});

test('a disk that is found full only on flushing is named, and loses nothing', async () => {
  const path = scratchFile('out.npz', 'earlier');
  vi.spyOn(fs, 'fsyncSync').mockImplementationOnce(() => {
    throw Object.assign(new Error(), { code: 'ENOSPC', syscall: 'fsync' });
  });
  expect(await refusal(() => writeAtomically(path, 'new'))).toContain('the disk is full');
  expect(fs.readdirSync(dirname(path))).toEqual(['out.npz']);
  expect(fs.readFileSync(path, 'utf8')).toBe('earlier');
});

test('a spec may come through a pipe, and tensors that do are told why not', async () => {
  const script = '"$0" "$1" run <(cat "$2") --input <(cat "$3")';
  expect((await inShell(script, spec(), input())).stderr).toContain('it is a pipe or a device');
});

test('a file that is replaced keeps its permissions, and the link to it', () => {
  const path = scratchFile(`${'é'.repeat(120)}.npz`, 'earlier');
  const link = join(scratchFolder(), 'link.npz');
  fs.chmodSync(path, 0o640);
  fs.symlinkSync(path, link);
  writeAtomically(link, 'new');
  expect(fs.readFileSync(path, 'utf8')).toBe('new');
  expect(fs.statSync(path).mode & 0o777).toBe(0o640);
});

test('runs that build one thing at once all get it whole', async () => {
  const cache = scratchFolder();
  const meeting = scratchFolder();
  const RUNS = 3;
  // Each build waits for the others, so all of them miss the cache and then fill it together.
  const script = `
    import fs from 'node:fs';
    import { setTimeout } from 'node:timers/promises';
    const [module, meeting] = process.argv.slice(1);
    const { cachedBuild } = await import(module);
    const { path } = await cachedBuild('bench', [], new Map(), async (folder) => {
      fs.writeFileSync(folder + '/product', Buffer.alloc(2 ** 23, 'whole'));
      fs.writeFileSync(meeting + '/' + process.pid, '');
      while (fs.readdirSync(meeting).length < ${RUNS}) await setTimeout(2);
      return folder + '/product';
    });
    for (let look = 0; look < 10; look++) {
      if (!fs.readFileSync(path).equals(Buffer.alloc(2 ** 23, 'whole'))) process.exit(1);
    }`;
  const words = [
    '--input-type=module',
    '-e',
    script,
    inPackage('dist/support/tools/cache.js'),
    meeting,
  ];
  const env = { ATTNFORGE_CACHE: cache };
  await Promise.all(Array.from({ length: RUNS }, () => execa(process.execPath, words, { env })));
  expect(fs.readdirSync(cache)).toEqual([expect.stringMatching(/^bench-\w+$/)]);
});

test("a build clears an abandoned draft, and leaves another run's", async () => {
  const cache = scratchFolder();
  vi.stubEnv('ATTNFORGE_CACHE', cache);
  const sources = new Map([['product', 'whole']]);
  const build = () => cachedBuild('bench', [], sources, async (folder) => join(folder, 'product'));
  const { path } = await build();
  const [abandoned, live] = [draftPath(path), draftPath(path)];
  fs.renameSync(path, abandoned);
  fs.utimesSync(abandoned, 0, 0);
  fs.writeFileSync(live, 'who');
  expect(await build()).toEqual({ path, rebuilt: true });
  expect(fs.readdirSync(cache).map((name) => join(cache, name))).toEqual([live, path]);
});
