/**
 * Corrupt programs and schedules, and memory that fails. Each must end early, in its status; the bench
 * itself ends a run that touches anything outside its buffers.
 */
import { expect } from 'vitest';
import { makeGolden } from '../../../src/analysis/sim/golden.js';
import type { Verdict } from '../../../src/analysis/sim/verify.js';
import { planProgram } from '../../../src/compiler/program.js';
import type { Problem } from '../../../src/runtime/problem.js';
import { COMMAND_BYTES, type Command } from '../../../src/target/isa/commands.js';
import { STATUS } from '../../../src/target/isa/registers.js';
import type { Span, Tile } from '../../../src/target/isa/schedule.js';
import { DamagedVectors, IMAGE_HEADER_BYTES } from '../../support/damaged-vectors.js';
import { MISFITS } from '../../support/misfits.js';
import { problemOf } from '../../support/problems.js';
import type { Edit, Suite, Trial } from './trial.js';

export const SMALLEST = {
  model: { kind: 'attention', heads: 2, dim: 6, tokens: 3 },
  hardware: { rows: 4, tokenTile: 3 },
};

type Fault = (damaged: DamagedVectors, problem: Problem) => Partial<Trial>;

const endsIn =
  (flag: keyof typeof STATUS, faults: readonly Fault[]) => async (): Promise<Trial[]> => {
    const problem = await problemOf(SMALLEST, '111', '101');
    const golden = makeGolden(problem);
    const commands = golden.trace.filter(({ launch }) => launch === 0).length;
    const wanted = { passed: false, fault: `The hardware reported: ${STATUS[flag].doc}` };
    return faults.map((fault) => ({
      problem,
      golden,
      options: { stall: 0, seed: 1 },
      check(verdict, { log }) {
        expect(verdict).toMatchObject(wanted);
        // The stray store is the last command's.
        if (flag === 'strayWrite') return;
        expect(log.digests.length, 'commands finished').toBeLessThan(commands);
      },
      ...fault(new DamagedVectors(problem, golden.vectors), problem),
    }));
  };

const flipped =
  (at: number, bit: number): Fault =>
  (damaged) => ({ vectors: damaged.flipped('program.bin', IMAGE_HEADER_BYTES + at, bit) });

const withCommands =
  (change: (command: Command, problem: Problem) => Command): Fault =>
  (damaged, problem) => ({ vectors: damaged.withCommands((one) => change(one, problem)) });

const withTiles =
  (change: (tile: Tile) => Tile): Fault =>
  (damaged) => ({ vectors: damaged.withTiles(change) });

const withSpans = (changes: Partial<Span>): Fault =>
  withTiles((tile) => ({
    ...tile,
    lists: tile.lists.map((spans) => spans.map((span) => ({ ...span, ...changes }))),
  }));

/** One build serves each of these, since the seed chooses what goes wrong. */
const MISHAPS = { engineRead: 1, programRead: 2, write: 3, silence: 4 };
const MEMORY = 'tb/rtl/attnforge_tb_memory.sv';
const FAILING_MEMORY: readonly Edit[] = [
  ['rtl/attnforge_top.sv', 'PatienceBits = 24', 'PatienceBits = 10'],
  [MEMORY, 'int latency,', 'int mishap, latency,'],
  [MEMORY, '    random = (random *', '    mishap = random;\n    random = (random *'],
  [
    MEMORY,
    'now + latency - 1;',
    `now + (mishap == ${MISHAPS.silence} && p == 0 ? 1500 : latency);`,
  ],
  [
    MEMORY,
    "rresp = '0;",
    `rresp = {mishap == ${MISHAPS.programRead}, 1'b0, mishap == ${MISHAPS.engineRead}, 1'b0};`,
  ],
  [MEMORY, "bresp = '0;", `bresp = {2'b0, mishap == ${MISHAPS.write}, 1'b0};`],
];

const mishap =
  (name: keyof typeof MISHAPS): Fault =>
  () => ({ edits: FAILING_MEMORY, options: { stall: 0, seed: MISHAPS[name] } });

/** The commands of its loops are skipped, so nothing is computed and no status is raised. */
async function noTiles(): Promise<Trial[]> {
  const problem = await problemOf(SMALLEST, '000');
  const check = (verdict: Verdict) =>
    expect(verdict).toMatchObject({ passed: true, bytesWritten: 0 });
  return [{ problem, golden: makeGolden(problem), options: { stall: 0, seed: 1 }, check }];
}

export const FAULTS: Suite = {
  'a schedule with no tile': noTiles,
  'a flipped bit in the signature, an opcode, a field or a check word': endsIn('badCommand', [
    flipped(1, 0),
    flipped(COMMAND_BYTES, 1),
    flipped(4 * COMMAND_BYTES + 3, 2),
    flipped(3 * COMMAND_BYTES - 1, 7),
  ]),
  'a program that needs other hardware, or more': endsIn(
    'wrongHardware',
    MISFITS.map(([, change]) => withCommands(change)),
  ),
  'a store past the work memory': endsIn('strayWrite', [
    withCommands((command, { design }) =>
      'store' in command && command.store === 'wide'
        ? { ...command, address: planProgram(design).work.lines }
        : command,
    ),
  ]),
  'a tile that is empty or too long': endsIn(
    'badSchedule',
    [0, 4].map((tokens) => withTiles((tile) => ({ ...tile, tokens }))),
  ),
  'a span that is empty or too long': endsIn(
    'badSchedule',
    [{ queries: 0 }, { queries: 4 }, { firstQuery: 1 }, { keys: 5 }].map(withSpans),
  ),
  'a read that fails': endsIn('readError', [mishap('engineRead'), mishap('programRead')]),
  'a write that fails': endsIn('writeError', [mishap('write')]),
  'a memory that does not answer': endsIn('stalled', [mishap('silence')]),
};
