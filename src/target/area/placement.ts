/** Which die each engine goes on. An engine is never split: too many wires would cross. */

import type { Device } from '../../frontend/spec/devices.js';
import type { Design } from '../design/design.js';
import { estimateResources } from './estimate.js';
import { diesOf, RESOURCE_KINDS, type Resources, resourcesOf } from './resources.js';

/** Above these shares of a die, routing at speed becomes doubtful. The FINN project's figures. */
const COMFORTABLE: Resources = { lut: 0.7, ff: 0.7, dsp: 0.8, bram: 0.8, uram: 0.8 };

export interface Load {
  readonly die: number;
  readonly kind: keyof Resources;
  readonly used: number;
  readonly free: number;
}

export interface Placement {
  readonly controllerDie: number;
  readonly engineDies: readonly number[];
  /** Every resource of every die. */
  readonly loads: readonly Load[];
}

export const isOver = ({ used, free }: Load): boolean => used > free;

export const isTight = ({ kind, used, free }: Load): boolean => used > COMFORTABLE[kind] * free;

export const shareOf = ({ used, free }: Load): number => used && used / free;

export function placeOnDies(design: Design, device: Device): Placement {
  const dies = diesOf(device);
  const whole = estimateResources(design);
  // An engine alone lacks the links that each of several has, so the step from one to two is no guide.
  const [two, three] = [2, 3].map((engines) => estimateResources({ ...design, engines }));
  const engine = resourcesOf((kind) => three[kind] - two[kind]);
  const loadsOf = (die: number, engines: number, hasController: boolean): Load[] =>
    RESOURCE_KINDS.map((kind) => {
      const controller = hasController ? whole[kind] - design.engines * engine[kind] : 0;
      return { die, kind, used: controller + engines * engine[kind], free: dies[die][kind] };
    });
  const placement = (controllerDie: number, counts: readonly number[]): Placement => ({
    controllerDie,
    engineDies: counts.flatMap((count, die) => Array<number>(count).fill(die)),
    loads: counts.flatMap((count, die) => loadsOf(die, count, die === controllerDie)),
  });

  // The first die is next to the memory, and a design that stays on it crosses nothing.
  const together = placement(0, [design.engines]);
  if (dies.length === 1 || !together.loads.some(isTight)) return together;

  // The controller talks to every engine, so it takes the middle if there is room.
  const middle = (dies.length - 1) >> 1;
  const spreads = dies.map((_, controllerDie) => {
    const counts = dies.map(() => 0);
    for (let placed = 0; placed < design.engines; placed++) {
      const fullness = counts.map((count, die) =>
        Math.max(...loadsOf(die, count + 1, die === controllerDie).map(shareOf)),
      );
      counts[fullness.indexOf(Math.min(...fullness))]++;
    }
    return placement(controllerDie, counts);
  });
  // One engine gains nothing from having the controller on another die, unless it must.
  const choices = [...(design.engines === 1 ? [together] : []), spreads[middle], ...spreads];
  return choices.find(({ loads }) => !loads.some(isOver)) ?? spreads[middle];
}
