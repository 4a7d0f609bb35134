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
  /** The places in the program of the commands that have saturated a value so far. */
  private readonly overflowed = new Set<number>();
  private work: LineMemory[];

  constructor(private readonly executable: Executable) {
    this.work = this.allocate(executable.program.work.lines);
  }

  get saturated(): boolean {
    return this.overflowed.size > 0;
  }

  /** What those commands are for, in the program's order. */
  get saturation(): string[] {
    const { origins } = this.executable.program;
    const hit = origins.filter((_, index) => this.overflowed.has(index));
    return [...new Set(hit.map(({ label }) => label))];
  }

  run(launch: Launch, tap: Probe['tap'] = () => undefined): LaunchRecord {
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
    const probe: Probe = { tap, saturated: (index) => this.overflowed.add(index) };
    const { trace } = runKernel(design, kernel, probe);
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
