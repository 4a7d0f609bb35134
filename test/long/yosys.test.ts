import { afterEach, expect, it, vi } from 'vitest';
import { synthesise } from '../../src/analysis/synth/synthesise.js';
import { estimateResources } from '../../src/target/area/estimate.js';
import { designOf, quiet } from '../support/problems.js';

afterEach(() => void vi.unstubAllEnvs());

it('Yosys synthesises a block with no latches, and two products in each DSP of the array', async () => {
  const design = await designOf({
    model: { kind: 'block', heads: 2, dim: 50, ffn: 30, tokens: 5, activation: 'gelu' },
    hardware: { rows: 4, cols: 8, pack: true, busBits: 64 },
  });
  const { cells, resources } = await synthesise(design, quiet);
  expect(Object.keys(cells).filter((cell) => /^LD|LATCH/.test(cell))).toEqual([]);
  expect(resources.dsp).toBe(estimateResources(design).dsp);
  expect(resources.bram).toBe(estimateResources(design).bram);
});

it('the WebAssembly Yosys agrees with the estimate, on a design that it was not fitted to', async () => {
  vi.stubEnv('PATH', '');
  const design = await designOf({
    model: { kind: 'core', heads: 2, headDim: 16, tokens: 32, causal: true, backward: true },
    hardware: { engines: 1, rows: 8, cols: 8, busBits: 128 },
  });
  const progress = vi.fn();
  const { resources } = await synthesise(design, progress);
  const estimated = estimateResources(design);
  console.table({ resources, estimated });
  expect(progress).toHaveBeenCalledWith(expect.stringContaining('WebAssembly'));
  for (const [kind, most] of Object.entries({ dsp: 0.05, bram: 0.05, lut: 0.15, ff: 0.25 })) {
    expect(Math.abs(estimated[kind] / resources[kind] - 1), kind).toBeLessThanOrEqual(most);
  }
});
