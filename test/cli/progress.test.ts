/** What is shown during long work, and what is left when it is interrupted. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { Terminal } from '../../src/cli/terminal.js';
import { meter } from '../../src/support/progress.js';
import { watchCompilation } from '../../src/support/tools/compilation.js';
import { scratchFolder } from '../support/checkpoint-runs.js';
import { attnforge, inPackage, specFile } from '../support/cli.js';

describe('progress', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  /** Two steps of six seconds, then a warning. */
  function shown(isTTY: boolean, env: NodeJS.ProcessEnv): string {
    let text = '';
    const write = (piece: string) => {
      text += piece;
      return true;
    };
    const { progress } = new Terminal({ write, isTTY, columns: 80 }, env);
    const tell = meter(progress, (done, total) => `${done} of ${total}`);
    for (const done of [1, 2]) {
      vi.advanceTimersByTime(6000);
      tell(done, 20);
      tell(done, 20);
    }
    progress('Warning: w');
    return text;
  }

  it('gives a log the time left now and then, with no escapes', () => {
    expect(shown(false, {})).toBe('  2 of 20, about 2 min left\nWarning: w\n');
    expect(shown(true, { TERM: 'dumb' })).toBe(shown(false, {}));
  });

  it('redraws one line on a terminal, in colour unless NO_COLOR is set', () => {
    const meters = ['', '  1 of 20, about 2 min left', '  2 of 20, about 2 min left', ''].join(
      '\r\x1b[K',
    );
    expect(shown(true, {})).toBe(`${meters}\x1b[33mWarning:\x1b[39m w\n`);
    expect(shown(true, { NO_COLOR: '1' })).toBe(`${meters}Warning: w\n`);
  });

  it('follows a build by the objects that it has made', async () => {
    const folder = scratchFolder();
    const progress = vi.fn();
    for (const name of 'abcd') fs.writeFileSync(join(folder, `${name}.cpp`), '');
    await watchCompilation(folder, progress, async () => {
      vi.advanceTimersByTime(5000);
      fs.writeFileSync(join(folder, 'a.o'), '');
      vi.advanceTimersByTime(3000);
    });
    expect(progress.mock.calls).toEqual([
      ['  25% compiled, about 15 s left', { share: 0.25, secondsLeft: 15 }],
    ]);
  });
});

describe('an interruption', () => {
  const spec = {
    model: { kind: 'attention', heads: 2, dim: 6, tokens: 3 },
    hardware: { rows: 4, tokenTile: 3 },
  };
  const patience = { timeout: 120_000 };

  /** A tool that runs `prelude`, and then waits on a child of its own. */
  function stuckTool(name: string, prelude: string) {
    const folder = scratchFolder();
    const pidFile = join(folder, 'pid');
    const script = `#!/bin/sh\n${prelude}\nsleep 600 &\necho $! > "${pidFile}"\nwait\n`;
    fs.writeFileSync(join(folder, name), script, { mode: 0o755 });
    const started = () =>
      vi.waitFor(() => expect(fs.readFileSync(pidFile, 'utf8')).toMatch(/\d\n/), patience);
    // An orphan stays a zombie where nothing reaps it.
    const isRunning = () => {
      const stat = `/proc/${fs.readFileSync(pidFile, 'utf8').trim()}/stat`;
      return fs.existsSync(stat) && !fs.readFileSync(stat, 'utf8').includes(') Z');
    };
    return { PATH: `${folder}:${process.env.PATH}`, started, isRunning };
  }

  it("ends a build's compilers, and keeps nothing of it", async () => {
    const { PATH, started, isRunning } = stuckTool(
      'make',
      '[ "$1" = --version ] && echo 4.3 && exit',
    );
    const [TMPDIR, ATTNFORGE_CACHE] = [scratchFolder(), scratchFolder()];
    const run = attnforge(['verify', specFile(spec), '--sim', 'icarus'], {
      PATH,
      TMPDIR,
      ATTNFORGE_CACHE,
    });
    await started();
    expect(isRunning()).toBe(true);
    run.kill('SIGINT');
    expect(await run).toMatchObject({ signal: 'SIGINT' });
    expect([TMPDIR, ATTNFORGE_CACHE].flatMap((folder) => fs.readdirSync(folder))).toEqual([]);
    await vi.waitFor(() => expect(isRunning()).toBe(false), patience);
  });

  it('keeps the last waves, and no part of the new ones', async () => {
    const { PATH, started } = stuckTool('vvp', 'echo new > waves.vcd');
    const cwd = scratchFolder();
    fs.writeFileSync(join(cwd, 'attnforge.vcd'), 'old');
    const words = [
      inPackage('dist/cli.js'),
      'verify',
      specFile(spec),
      '--sim',
      'icarus',
      '--waves',
    ];
    const run = execa(process.execPath, words, { cwd, env: { PATH }, reject: false });
    await started();
    run.kill('SIGINT');
    await run;
    expect(fs.readdirSync(cwd)).toEqual(['attnforge.vcd']);
    expect(fs.readFileSync(join(cwd, 'attnforge.vcd'), 'utf8')).toBe('old');
  });

  it('waits for a write, and then takes effect', async () => {
    const program = `
      const { uninterrupted } = await import(process.argv[1]);
      await uninterrupted(() => { process.kill(process.pid, 'SIGINT'); console.log('written'); });
      console.log('went on');`;
    const words = [
      '--input-type=module',
      '-e',
      program,
      inPackage('dist/support/tools/interruption.js'),
    ];
    const run = await execa(process.execPath, words, { reject: false });
    expect(run).toMatchObject({ stdout: 'written', signal: 'SIGINT' });
  });
});
