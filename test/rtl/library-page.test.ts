/** What docs/project.md says of the modules alone, taken at its word. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { scratchFolder } from '../support/checkpoint-runs.js';
import { inPackage } from '../support/cli.js';

const [, PAGE] = fs
  .readFileSync(inPackage('docs/project.md'), 'utf8')
  .split('## The RTL modules alone');
const MODULES = [...PAGE.matchAll(/^\| `(\w+)` +\| `(cells|bus)` +\|.*\|(.*)\|$/gm)];

it("runs the array's example by the page's commands", async () => {
  const cwd = scratchFolder();
  for (const name of ['examples', 'templates']) fs.symlinkSync(inPackage(name), join(cwd, name));
  const commands = /```sh\n([^`]*)```/.exec(PAGE)?.[1] ?? '';
  expect((await execa('bash', ['-ec', commands], { cwd })).stdout).toContain(
    '48 dot products are right',
  );
});

it('builds each listed module from the files that it is said to need', async () => {
  const fileOf = (name: string) =>
    ['cells', 'bus']
      .map((folder) => inPackage(`templates/rtl/${folder}/attnforge_${name}.sv`))
      .filter(fs.existsSync);
  expect(MODULES).toHaveLength(17);
  for (const [, name, folder, needs] of MODULES) {
    const own = inPackage(`templates/rtl/${folder}/attnforge_${name}.sv`);
    const others = (needs.match(/\w+/g) ?? []).flatMap(fileOf);
    await execa('iverilog', ['-g2012', '-t', 'null', '-s', `attnforge_${name}`, own, ...others]);
  }
});
