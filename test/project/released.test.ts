/**
 * fixtures/released/1 is a project as version 0.1.0 wrote it for its spec.yaml, with only a few of
 * the sources, and fixtures/released/specs has that version's examples. Add a folder when a stored
 * format changes; never write one again.
 */
import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSpec } from '../../src/frontend/spec/spec.js';
import { fixture, scratchFolder } from '../support/checkpoint-runs.js';
import { attnforge } from '../support/cli.js';

const SPEC = fixture('released/1/spec.yaml');

function releasedProject(): string {
  const folder = scratchFolder();
  cpSync(fixture('released/1'), folder, { recursive: true });
  return folder;
}

const filesIn = (folder: string): Record<string, string> =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .map((path) => [path.slice(folder.length + 1), readFileSync(path, 'latin1')]),
  );

test.each(readdirSync(fixture('released/specs')))('the spec %s opens', (name) => {
  const path = fixture(`released/specs/${name}`);
  expect(loadSpec(path).name).toBe(/^name: (\w+)/m.exec(readFileSync(path, 'utf8'))?.[1]);
});

test("generate upgrades a project, and keeps the user's files in it", async () => {
  const [project, fresh] = [releasedProject(), scratchFolder()];
  const mine = { 'rtl/wrapper.sv': 'mine', 'vectors/input.npz': 'mine too', 'top.bit': 'built' };
  for (const [name, text] of Object.entries(mine)) writeFileSync(join(project, name), text);

  for (const out of [project, fresh]) {
    expect(await attnforge(['generate', SPEC, '--out', out])).toMatchObject({ exitCode: 0 });
  }
  const spec = readFileSync(SPEC, 'latin1');
  expect(filesIn(project)).toEqual({ ...filesIn(fresh), ...mine, 'spec.yaml': spec });
  expect(await attnforge(['compile', SPEC, '--for', project])).toMatchObject({ exitCode: 0 });
});

test('generate names a file that the user edited, and changes nothing', async () => {
  const project = releasedProject();
  appendFileSync(join(project, 'rtl/files.f'), 'rtl/wrapper.sv\n');
  const before = filesIn(project);
  const { exitCode, stderr } = await attnforge(['generate', SPEC, '--out', project]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('rtl/files.f (edited)')]);
  expect(filesIn(project)).toEqual(before);
});

test('compile --for says to regenerate the project, and changes nothing', async () => {
  const project = releasedProject();
  const before = filesIn(project);
  const { exitCode, stderr } = await attnforge(['compile', SPEC, '--for', project]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('regenerate it with')]);
  expect(filesIn(project)).toEqual(before);
});
