/** Under `ulimit -v`, where WebAssembly has no room, every answer is the same. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../../src/index.js';
import { fixture, readAll, scratchFolder, tiny } from '../support/checkpoint-runs.js';
import { inPackage, nodeWithin, specFile } from '../support/cli.js';

test.each([
  [8_388_608, 'bert', { text: 'the cat sat' }],
  [8_000_000, 'vit', { image: fixture('images/turned-6.jpg') }],
] as const)('under %i KB, the command gives the same bits for %s', async (limit, family, input) => {
  const spec = specFile({ model: { checkpoint: tiny(family) } });
  const [free, limited] = ['free.npz', 'limited.npz'].map((name) => join(scratchFolder(), name));
  await run(spec, { ...input, output: free });
  const [[flag, value]] = Object.entries(input);
  const words = [inPackage('dist/cli.js'), 'run', spec, `--${flag}`, value, '--output', limited];
  expect(await nodeWithin(limit, words)).toMatchObject({ exitCode: 0, stderr: '' });
  expect(readFileSync(limited)).toEqual(readFileSync(free));
});

test.each([[[]], [['--disable-wasm-trap-handler']]])(
  'so does the library, with %j',
  async (flags) => {
    const spec = specFile({ model: { checkpoint: tiny('bert') } });
    const output = join(scratchFolder(), 'out.npz');
    const program = `
    const [library, spec, output] = process.argv.slice(1);
    await (await import(library)).run(spec, { text: 'a cat', output });`;
    const words = [
      ...flags,
      '--input-type=module',
      '-e',
      program,
      inPackage('dist/index.js'),
      spec,
      output,
    ];
    expect(await nodeWithin(8_000_000, words)).toMatchObject({ exitCode: 0, stderr: '' });
    expect(readAll(output)).toEqual((await run(spec, { text: 'a cat' })).tensors);
  },
);

test('the WebAssembly Yosys runs', async () => {
  const folder = scratchFolder();
  const program = `
    const [module, folder] = process.argv.slice(1);
    process.env.PATH = '';
    await (await (await import(module)).findYosys()).run('tee -o said.txt log hello', folder);`;
  const words = [
    '--input-type=module',
    '-e',
    program,
    inPackage('dist/analysis/synth/yosys.js'),
    folder,
  ];
  expect(await nodeWithin(8_000_000, words)).toMatchObject({ exitCode: 0 });
  expect(readFileSync(join(folder, 'said.txt'), 'utf8')).toContain('hello');
});
