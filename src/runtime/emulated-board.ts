/** The bit-accurate model with its memories, as a host sees a board. */
import type { Executable } from '../compiler/compile.js';
import { type Probe, runKernel, type TraceEntry } from '../target/emulator/machine.js';
import { LineMemory } from '../target/isa/memory.js';
import { encodeSchedule } from '../target/isa/schedule.js';
import type { Launch } from './driver/driver.js';
import { readOut } from './driver/readouts.js';

/** What the host gave one launch, so that a bench can give the same, and what came of it. */
export interface LaunchRecord extends Launch {
  readonly schedule: Uint8Array;
  readonly wide: readonly Int32Array[];
  readonly trace: readonly TraceEntry[];
}

/** The lines of work memory that a launch reaches. */
export const linesReached = ({ uploads }: Launch, rows: number, least: number): number =>
  uploads.reduce(
    (most, { address, contents }) => Math.max(most, address + contents[0].length / rows),
    least,
  );

export class ModelAccelerator {
  saturated = false;
  private work: LineMemory[];

  constructor(private readonly executable: Executable) {
    this.work = this.allocate(executable.program.work.lines);
  }

  run(launch: Launch, probe?: Probe): LaunchRecord {
    const { design, commands, weights } = this.executable;
    this.grow(linesReached(launch, design.rows, 0));
    const { work } = this;
    for (const { address, contents } of launch.uploads) {
      for (const [engine, bytes] of contents.entries()) {
        work[engine].bytes.set(bytes, address * design.rows);
      }
    }
    const schedule = encodeSchedule(launch.tiles, design.tokenTile);
    const tiles = launch.tiles.length;
    const kernel = { tiles, commands, schedule, weights, work };
    const { saturated, trace } = runKernel(design, kernel, probe);
    this.saturated ||= saturated;
    const wide = launch.readouts.map((readout) => readOut(readout, work));
    return { ...launch, schedule, wide, trace };
  }

  private allocate(lines: number): LineMemory[] {
    const { engines, rows } = this.executable.design;
    return Array.from({ length: engines }, () => new LineMemory(lines, rows));
  }

  private grow(lines: number): void {
    const [{ bytes, rows }] = this.work;
    if (lines * rows <= bytes.length) return;
    const larger = this.allocate(lines);
    for (const [engine, memory] of larger.entries()) memory.bytes.set(this.work[engine].bytes);
    this.work = larger;
  }
}
