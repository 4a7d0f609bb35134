import { expect, it } from 'vitest';
import { estimateCycles, outlineOf, tasksFor } from '../../src/analysis/estimate/estimate.js';
import { designOf } from '../support/problems.js';

it('lets weights through a slow port between the words of long stores', async () => {
  const design = await designOf({
    model: { kind: 'attention', heads: 5, dim: 155, tokens: 40 },
    hardware: { rows: 8, cols: 32, pack: true, busBits: 256, memory: { bytesPerCycle: 11 } },
  });
  const batch = [40, 36, 40, 35].map((length) => outlineOf(design.shape, length));
  const inVerilator = 84_589;
  expect(Math.abs(estimateCycles(design, tasksFor(batch)) / inVerilator - 1)).toBeLessThan(0.03);
});
