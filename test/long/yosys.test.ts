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

/** The most LUTs and flip-flops of each unit, with all its instances. */
const CEILINGS = {
  'engine/matrix/array': [2700, 7000],
  'engine/matrix/accumulator': [16_500, 24_500],
  'engine/vector/lanes': [12_200, 12_500],
  'engine/vector/softmax': [5500, 5500],
  'engine/vector/narrow': [3800, 3400],
  'engine/vector/moments': [2100, 1250],
  'engine/vector/row_sum': [1000, 1150],
  'engine/loader': [3400, 1150],
  'engine/operands': [500, 3050],
  'engine/store': [750, 1800],
  controller: [6800, 9600],
  registers: [750, 800],
};

it('ViT-Base on a kv260 stays under its ceilings, and the estimate agrees', async () => {
  const design = await designOf({
    model: { kind: 'block', heads: 12, dim: 768, ffn: 3072, tokens: 197, activation: 'gelu' },
    hardware: { device: 'kv260', engines: 1, rows: 32, cols: 64, lanes: 16, pack: true },
  });
  const { resources, modules, logicLevels, fanOut } = await synthesise(design, quiet);
  for (const [path, [lut, ff]] of Object.entries(CEILINGS)) {
    const unit = modules.find((module) => module.path === path)?.resources;
    expect(unit?.lut, path).toBeLessThanOrEqual(lut);
    expect(unit?.ff, path).toBeLessThanOrEqual(ff);
  }
  expect(resources.dsp).toBeLessThanOrEqual(1210);
  expect(logicLevels).toBeLessThanOrEqual(4);
  expect(fanOut).toBeLessThanOrEqual(256);
  expect(Math.abs(estimateResources(design).lut / resources.lut - 1)).toBeLessThan(0.1);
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
