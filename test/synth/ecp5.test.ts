import { expect, it } from 'vitest';
import { ecp5Flags } from '../../src/analysis/synth/ecp5.js';

it.each([
  ['LFE5U-85F-8BG381C', '--85k', '8'],
  ['lfe5u-25f-6bg256c', '--25k', '6'],
  ['LFE5UM5G-45F', '--um5g-45k', '8'],
])('routes %s as its own size and speed', (part, size, speed) => {
  expect(ecp5Flags(part)).toEqual([size, '--package', 'CABGA381', '--speed', speed]);
});

it('refuses a part whose size it cannot tell', () => {
  expect(() => ecp5Flags('LFE5X')).toThrow('hardware.device.part: LFE5X');
});
