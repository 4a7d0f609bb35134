/** How busy the arrays, the vector pipelines and the ports are, in slices of a stretch of time. */
import { planProgram } from '../../compiler/program.js';
import type { Design } from '../../target/design/design.js';
import { estimateTraffic } from '../estimate/cycles.js';
import type { Observer, Transfer } from '../estimate/observer.js';
import type { Task } from '../estimate/rates.js';
import { type Operation, rolesOf } from './operations.js';

export const SLICES = 480;

export type Unit = 'arrays' | 'vector' | 'reads' | 'writes';

/** In cycles from the first launch's start. */
export interface Stretch {
  readonly from: number;
  readonly to: number;
}

/** For each unit and operation, the share of each slice that the one spends on the other. */
export type Activity = Readonly<Record<Unit, Map<Operation, Float64Array>>>;

function spread(shares: Float64Array, from: number, to: number): void {
  for (let slice = Math.max(0, Math.floor(from)); slice < Math.min(SLICES, to); slice++) {
    shares[slice] += Math.min(to, slice + 1) - Math.max(from, slice);
  }
}

/** One for each stretch. */
export function activitiesOf(
  design: Design,
  tasks: readonly Task[],
  stretches: readonly Stretch[],
): Activity[] {
  const program = planProgram(design);
  const roles = rolesOf(design, program);
  const activities = stretches.map(
    (): Activity => ({ arrays: new Map(), vector: new Map(), reads: new Map(), writes: new Map() }),
  );
  let operation: Operation = 'vector';
  let launchAt = 0;

  function note(unit: Unit, start: number, end: number): void {
    for (const [index, { from, to }] of stretches.entries()) {
      const sliceOf = (time: number): number => (SLICES * (launchAt + time - from)) / (to - from);
      if (sliceOf(end) <= 0 || sliceOf(start) >= SLICES) continue;
      const shares = activities[index][unit].get(operation) ?? new Float64Array(SLICES);
      activities[index][unit].set(operation, shares);
      spread(shares, sliceOf(start), sliceOf(end));
    }
  }

  const observer: Observer = {
    command(index: number): void {
      operation = roles[index].operation;
    },
    wait(): void {},
    pass: (from, to) => note('arrays', from, to),
    job: (from, to) => note('vector', from, to),
    transfer: ({ kind }: Transfer, from, to) =>
      note(kind === 'store' ? 'writes' : 'reads', from, to),
    launchEnded(cycles: number): void {
      launchAt += cycles;
    },
  };
  estimateTraffic(design, program, tasks, observer);
  return activities;
}
