import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import * as library from '../../src/index.js';
import { readAll, scratchFolder, tiny } from '../support/checkpoint-runs.js';
import { attnforgeJson, inPackage, specFile } from '../support/cli.js';

const { defineSpec, estimate, generate, InputError, run, verify } = library;
const SPEC = defineSpec({
  model: { kind: 'attention', heads: 2, dim: 6, tokens: 3 },
  hardware: { rows: 4, tokenTile: 3 },
});
const hidden = { shape: [1, 3, 6], data: Float32Array.from({ length: 18 }, (_, i) => Math.sin(i)) };
const input = { hidden_states: hidden };

describe('the library', () => {
  it('exports only these', () => {
    expect(Object.keys(library).sort().join(' ')).toBe(
      'InputError RangeFault ToolError defineSpec estimate generate run verify',
    );
  });

  it('estimates what the command does, from a spec or its path', async () => {
    const path = specFile(SPEC);
    const { stderr, exitCode, ...printed } = await attnforgeJson([
      'estimate',
      path,
      '--lengths=3,2',
    ]);
    expect(await estimate(SPEC, { lengths: [3, 2] })).toEqual(printed);
    expect(await estimate(path, { lengths: [3, 2] })).toEqual(printed);
  });

  it('runs tensors in memory, and gives what it saves', async () => {
    const output = join(scratchFolder(), 'out.npz');
    const onModel = await run(SPEC, { input, output });
    const onIcarus = await run(SPEC, { input, on: 'icarus' });
    expect(readAll(output)).toEqual(onModel.tensors);
    expect(onIcarus).toMatchObject({ tensors: onModel.tensors, verdict: { compared: 18 } });
  });

  it('takes one text or several, and tells its caller of warnings', async () => {
    const spec = { model: { checkpoint: tiny('bert'), tokens: 4 } };
    const heard: string[] = [];
    const onProgress = (message: string) => heard.push(message);
    const batchOf = async (text: string | string[]) =>
      (await run(spec, { text, onProgress })).tensors.last_hidden_state.shape[0];
    expect([await batchOf('a'), await batchOf(['a', 'a a a a a'])]).toEqual([1, 2]);
    expect(heard).toContainEqual(expect.stringMatching(/^Warning: Cut 1 text/));
  });

  it.each<[RegExp, () => unknown]>([
    [/model.heads: 4 /, () => defineSpec({ model: { kind: 'attention', heads: 4, dim: 6 } })],
    [/stall .*0 to 100/, () => verify(SPEC, { stall: 1.5 })],
    [/did you mean sim\?/, () => verify(SPEC, { sym: 'hls' } as never)],
    [/options.out is not a path/, () => generate(SPEC, undefined as never)],
    [/text is an empty list/, () => run(SPEC, { text: [] })],
    [/18 values.*\[1, 2, 6\]/, () => run(SPEC, { input: { x: { ...hidden, shape: [1, 2, 6] } } })],
    [/Float32Array/, () => run(SPEC, { input: { x: [1, 2] } } as never)],
    [/--lengths and an input/, () => estimate(SPEC, { input, lengths: [1] })],
  ])('throws an InputError like %s', async (message, call) => {
    const failure = (async () => call())();
    await expect(failure).rejects.toThrow(InputError);
    await expect(failure).rejects.toThrow(message);
  });

  it('has an example that runs, and prints nothing of its own', async () => {
    const out = join(scratchFolder(), 'out');
    const example = inPackage('examples/library/sweep.mjs');
    const { stdout, stderr } = await execa(process.execPath, [example, out]);
    expect(stdout).toMatch(/^4x4: .*\n8x8: .*\nOutput of shape 1 x 8 x 16\nPassed .*\nWrote .*$/);
    expect(stderr).toBe('');
    expect(fs.existsSync(join(out, 'rtl/sweep_top.sv'))).toBe(true);
  });
});
