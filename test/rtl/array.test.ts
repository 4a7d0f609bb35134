import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { latenciesOf } from '../../src/target/design/latencies.js';
import { scratchFolder } from '../support/checkpoint-runs.js';
import { inPackage } from '../support/cli.js';
import { designOf } from '../support/problems.js';

const inRtl = (path: string) => inPackage(`templates/rtl/${path.replace('/', '/attnforge_')}.sv`);
const SHARED = ['cells/delay', 'engine/unpack_sums', 'engine/array'].map(inRtl);
const FORMS = {
  portable: [inRtl('engine/pe')],
  DSP48E2: [
    ...['dsp48e2/pe', 'dsp48e2/dsp48e2'].map(inRtl),
    inPackage('testbench/rtl/models/DSP48E2.sv'),
  ],
};

describe.each(Object.entries(FORMS))('the array of %s PEs', (_, cells) => {
  async function compared(parameters: object): Promise<string> {
    const cwd = scratchFolder();
    const bench = fileURLToPath(new URL('array_tb.sv', import.meta.url));
    const settings = Object.entries(parameters).map(([key, value]) => `-Parray_tb.${key}=${value}`);
    await execa({ cwd })`iverilog -g2012 ${settings} ${cells} ${SHARED} ${bench}`;
    return (await execa({ cwd })`vvp -n a.out`).stdout;
  }

  it.each([
    [4, 0],
    [4, 1],
    [16, 1],
    [24, 0],
    [128, 0],
    [128, 1],
  ])('is exact with %i rows and Pack = %i', async (Rows, Pack) => {
    expect(await compared({ Rows, Pack, Passes: 40 })).toBe('compared 200');
  });

  it.each([
    [32, 32, true, 1],
    [4, 32, true, 8],
    [64, 8, false, 4],
    [4, 16, false, 2],
  ])(
    'needs no padding at %i x %i, pack: %s, with %i load lanes',
    async (Rows, Cols, pack, LoadLanes) => {
      const model = { kind: 'attention', heads: 1, dim: 4 };
      const design = await designOf({ model, hardware: { rows: Rows, cols: Cols, pack } });
      const sizes = { Rows, Cols, Pack: Number(pack), LoadLanes, Passes: 4 };
      const Latency = latenciesOf(design).arrayLatency;
      expect(await compared({ ...sizes, Latency })).toBe(`compared ${(4 * Cols) / LoadLanes}`);
    },
  );
});
