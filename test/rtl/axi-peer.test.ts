import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { makeGolden } from '../../src/analysis/sim/golden.js';
import { rtlSources, topModule } from '../../src/emit/rtl/sources.js';
import { writeFiles } from '../../src/support/files/writing.js';
import { CONTROL, registerMap, STATUS } from '../../src/target/isa/registers.js';
import { scratchFolder } from '../support/checkpoint-runs.js';
import { problemOf } from '../support/problems.js';

const RUN = fileURLToPath(new URL('cocotb/run.py', import.meta.url));
const BLOCK = { kind: 'block', heads: 2, dim: 6, ffn: 5, tokens: 5, activation: 'gelu' };

function masksOf(layout: Record<string, { bits: number }>) {
  let next = 0;
  return Object.fromEntries(
    Object.entries(layout).map(([name, { bits }]) => {
      next += bits;
      return [name, 2 ** (next - bits)];
    }),
  );
}

async function expectPassed(hardware: object, ...tests: string[]) {
  const problem = await problemOf({ model: BLOCK, hardware: { rows: 4, ...hardware } }, '11011');
  const { design } = problem;
  const registers = Object.values(registerMap(design.engines)).flat();
  const facts = {
    engines: design.engines,
    registers: Object.fromEntries(registers.map(({ name, offset }) => [name, offset])),
    control: masksOf(CONTROL),
    status: masksOf(STATUS),
  };
  const cwd = scratchFolder();
  writeFiles(cwd, rtlSources(design).set('facts.json', JSON.stringify(facts)));
  writeFiles(`${cwd}/vectors`, makeGolden(problem).vectors);
  const { all } = await execa({ cwd, all: true })`python3 -B ${RUN} ${topModule(design)} ${tests}`;
  expect(all.trimEnd().split('\n').at(-1), all).toBe(`${tests.length} of ${tests.length} passed`);
}

describe('against cocotbext-axi', () => {
  it.each([{ busBits: 64, engines: 2 }, { busBits: 128 }, { busBits: 256 }, { busBits: 512 }])(
    'a block is exact under back-pressure, across 4 KB and 4 GiB boundaries, with %j',
    (hardware) => expectPassed(hardware, 'back_pressure'),
  );

  it('an error or silence from memory ends in a status, and the run after a reset is exact', () =>
    expectPassed({ busBits: 64 }, 'error_responses', 'silent_memory'));
});
