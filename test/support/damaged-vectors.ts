/** A problem's golden vectors, with one thing wrong. */

import { modelMachine } from '../../src/analysis/sim/golden.js';
import { planProgram } from '../../src/compiler/program.js';
import { rtlVectors } from '../../src/emit/vectors/rtl-vectors.js';
import type { LaunchRecord } from '../../src/runtime/emulated-board.js';
import { type Problem, solve } from '../../src/runtime/problem.js';
import type { Files } from '../../src/support/templates.js';
import { type Command, encodeProgram } from '../../src/target/isa/commands.js';
import { encodeSchedule, type Tile } from '../../src/target/isa/schedule.js';

export const IMAGE_HEADER_BYTES = 24;

export class DamagedVectors {
  constructor(
    private readonly problem: Problem,
    private readonly vectors: Files,
  ) {}

  bytesOf(name: string): Buffer {
    return Buffer.concat([this.vectors.get(name)].flat() as Uint8Array[]);
  }

  replaced(name: string, bytes: Uint8Array): Files {
    return new Map(this.vectors).set(name, bytes);
  }

  flipped(name: string, at: number, bit = 0): Files {
    const bytes = this.bytesOf(name);
    return this.replaced(name, bytes.with(at, (bytes.at(at) as number) ^ (1 << bit)));
  }

  /** The program has valid check words, so only its meaning is wrong. */
  withCommands(change: (command: Command) => Command): Files {
    const header = this.bytesOf('program.bin').subarray(0, IMAGE_HEADER_BYTES);
    const commands = encodeProgram(planProgram(this.problem.design).commands.map(change));
    return this.replaced('program.bin', Buffer.concat([header, commands]));
  }

  withTiles(change: (tile: Tile) => Tile): Files {
    const records: LaunchRecord[] = [];
    const { executable, machine } = modelMachine(this.problem, (record) => {
      const schedule = encodeSchedule(record.tiles.map(change), this.problem.design.tokenTile);
      records.push({ ...record, schedule });
    });
    solve(this.problem, machine);
    return new Map([...this.vectors, ...rtlVectors(executable, records)]);
  }
}
