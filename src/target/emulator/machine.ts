/** The bit-accurate model: it runs the same bytes as the RTL, a whole command at a time. */
import { runsOn } from '../design/compatibility.js';
import type { Design } from '../design/design.js';
import { type Command, decodeProgram, stepsOf } from '../isa/commands.js';
import { featureMask, featuresUsedBy } from '../isa/features.js';
import type { LineMemory } from '../isa/memory.js';
import { decodeSchedule, type Tile } from '../isa/schedule.js';
import type { WeightImage } from '../isa/weights.js';
import { runAttend } from './attend.js';
import type { Context, Sink } from './context.js';
import { Digest } from './digest.js';
import { Engine } from './engine.js';
import { runMap, runProduct } from './pipeline.js';

/** What the control registers point to. */
export interface KernelArguments {
  readonly tiles: number;
  readonly commands: Uint8Array;
  readonly schedule: Uint8Array;
  readonly weights: readonly WeightImage[];
  readonly work: readonly LineMemory[];
}

export interface TraceEntry {
  /** The command's place in the program. */
  readonly index: number;
  readonly tile: number;
  readonly digest: number;
}

/** Watches a run, and changes nothing in it. `index` is a command's place in the program. */
export interface Probe {
  tap(index: number, tile: Tile): Sink | undefined;
  saturated(index: number): void;
}

/** Hardware trusts a `setup`, and would compute something else where that left a feature out. */
function checkSetup(design: Design, commands: readonly Command[]): void {
  const [setup] = commands;
  if (setup.opcode !== 'setup' || !runsOn(design, setup)) {
    throw new Error('the program was compiled for other hardware');
  }
  for (const [index, command] of commands.entries()) {
    const unnamed = featuresUsedBy(command).find((name) => featureMask([name]) & ~setup.features);
    if (unnamed) throw new Error(`command ${index} uses ${unnamed}, which setup does not name`);
  }
}

export function runKernel(
  design: Design,
  kernel: KernelArguments,
  probe?: Probe,
): { saturated: boolean; trace: TraceEntry[] } {
  const commands = decodeProgram(kernel.commands);
  checkSetup(design, commands);
  const tiles = decodeSchedule(kernel.schedule, kernel.tiles, design.tokenTile);
  const state: Omit<Context, 'tile' | 'overflow'> = {
    design,
    engines: kernel.weights.map(
      (weights, index) => new Engine(design, weights, kernel.work[index]),
    ),
    moments: [],
    digest: new Digest(),
  };
  const trace: TraceEntry[] = [];
  let saturated = false;
  for (const { index, tile, command } of stepsOf(commands, tiles)) {
    const overflow = { saturated: false };
    const context = { ...state, tile: tiles[tile], overflow, tap: probe?.tap(index, tiles[tile]) };
    if (command.opcode === 'product') runProduct(context, command);
    else if (command.opcode === 'map') runMap(context, command);
    else runAttend(context, command);
    trace.push({ index, tile, digest: state.digest.take() });
    if (overflow.saturated) probe?.saturated(index);
    saturated ||= overflow.saturated;
  }
  return { saturated, trace };
}
