import { describe, expect, it } from 'vitest';
import { planProgram } from '../../src/compiler/program.js';
import { allKept } from '../../src/ir/sequence.js';
import { planLaunches } from '../../src/runtime/driver/launches.js';
import { COMMAND_BYTES, decodeProgram, encodeProgram } from '../../src/target/isa/commands.js';
import { registerMap } from '../../src/target/isa/registers.js';
import { decodeSchedule, encodeSchedule } from '../../src/target/isa/schedule.js';
import { designOf } from '../support/problems.js';

const spec = {
  model: { kind: 'block', heads: 2, dim: 24, ffn: 20, layers: 2, tokens: 100 },
  hardware: { engines: 2, rows: 8, cols: 8, tokenTile: 70 },
};

describe('commands', () => {
  it('decode to what was encoded', async () => {
    const { commands } = planProgram(await designOf(spec));
    expect(decodeProgram(encodeProgram(commands))).toEqual(commands);
  });

  it('refuse a value that does not fit, and blank memory', () => {
    expect(() => encodeProgram([{ opcode: 'repeat', role: 'tokens', body: 65536 }])).toThrow(
      'body = 65536 does not fit 16 bits',
    );
    expect(() => decodeProgram(new Uint8Array(COMMAND_BYTES))).toThrow('command 0 is corrupt');
  });

  it('refuse a flipped bit anywhere', () => {
    const bytes = encodeProgram([{ opcode: 'repeat', role: 'tokens', body: 3 }]);
    for (let bit = 0; bit < 8 * COMMAND_BYTES; bit++) {
      const flipped = bytes.with(bit >> 3, bytes[bit >> 3] ^ (1 << (bit & 7)));
      expect(() => decodeProgram(flipped)).toThrow('command 0 is corrupt');
    }
  });
});

describe('launches', () => {
  async function launchesOf(lengths: number[]) {
    const design = await designOf(spec);
    const outlines = lengths.map((length) => ({ keep: allKept(length) }));
    return planLaunches(design, planProgram(design).work, outlines);
  }
  const tokensOf = async (lengths: number[]) =>
    (await launchesOf(lengths)).map(({ tiles }) => tiles.map(({ tokens }) => tokens));

  it('share tiles evenly, with no padding', async () => {
    expect(await tokensOf([20, 20, 20, 10, 5])).toEqual([[40], [35]]);
  });

  it('cut a long sequence at whole squares, and give a masked one no tile', async () => {
    expect(await tokensOf([0, 100, 70])).toEqual([[], [48, 52], [70]]);
  });

  it('have schedules that decode to themselves', async () => {
    const design = await designOf(spec);
    for (const { tiles } of await launchesOf([100, ...Array(70).fill(1), 33, 9])) {
      const bytes = encodeSchedule(tiles, design.tokenTile);
      expect(decodeSchedule(bytes, tiles.length, design.tokenTile)).toEqual(tiles);
    }
  });
});

describe('registers', () => {
  it('are where Vitis expects them, and do not overlap with 32 engines', () => {
    const all = Object.values(registerMap(32)).flat();
    expect(all.slice(0, 7).map(({ offset }) => offset)).toEqual([0, 4, 8, 12, 0x10, 0x18, 0x24]);
    for (const [index, { offset, bits }] of all.slice(0, -1).entries()) {
      expect(offset + bits / 8).toBeLessThanOrEqual(all[index + 1].offset);
    }
  });
});
