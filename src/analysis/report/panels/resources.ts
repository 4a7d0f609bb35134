/** Resources against the device: the estimate, each die's part of it, and each tool's count. */

import { plural } from '../../../support/wording.js';
import { isOver, isTight, type Load, placeOnDies } from '../../../target/area/placement.js';
import {
  diesOf,
  RESOURCE_KINDS,
  type Resources,
  resourcesOf,
} from '../../../target/area/resources.js';
import type { Design } from '../../../target/design/design.js';
import type { Build, Facts } from '../facts.js';
import { extent, figure, large, percent, whole } from '../figures.js';

/** Half a block RAM can be used. */
const count = (value: number): string =>
  value.toLocaleString('en-US', { maximumFractionDigits: 1 });

function metersOf(resources: Resources, room: Resources | undefined): object[] {
  return RESOURCE_KINDS.filter((kind) => resources[kind] > 0 || room?.[kind]).map((kind) => {
    const load: Load = { die: 0, kind, used: resources[kind], free: room?.[kind] ?? 0 };
    const share = load.used / load.free;
    return {
      name: kind.toUpperCase(),
      used: count(load.used),
      room: room && {
        of: load.free < 1e6 ? whole(load.free) : large(load.free),
        share: load.free > 0 ? percent(share) : '',
        extent: extent(share),
        state: isOver(load) ? 'over' : isTight(load) ? 'tight' : 'easy',
      },
    };
  });
}

export const describeSlack = ({ slackNs, clockMHz }: NonNullable<Build['timing']>): string =>
  `${slackNs} ns at ${figure(clockMHz)} MHz`;

function notesOf({ timing, fmaxMHz, remark, file }: Build): string[] {
  return [
    timing && `Worst setup slack ${describeSlack(timing)}.`,
    fmaxMHz && `Highest clock ${figure(fmaxMHz)} MHz.`,
    remark,
    file && `From ${file}.`,
  ].filter((note): note is string => Boolean(note));
}

/** A card for each die of a chip that has several, where the whole chip's figures are too hopeful. */
function dieCards(design: Design): object[] {
  const { device } = design;
  if (!device || diesOf(device).length < 2) return [];
  const { loads, engineDies, controllerDie } = placeOnDies(design, device);
  return diesOf(device).flatMap((room, die) => {
    const used = resourcesOf(
      (kind) => loads.find((load) => load.die === die && load.kind === kind)?.used ?? 0,
    );
    if (used.lut === 0) return [];
    const engines = plural(engineDies.filter((at) => at === die).length, 'engine');
    return {
      name: `Die ${die}`,
      source: 'estimated',
      meters: metersOf(used, room),
      notes: [`${engines}${die === controllerDie ? ' and the controller' : ''}, beside any shell.`],
      doubts: [],
    };
  });
}

export function resourcesView({ design, estimate, builds }: Facts): object {
  const { device } = design;
  const estimated = {
    name: 'Whole design',
    source: 'estimated',
    meters: metersOf(estimate.resources, device),
    notes: ["LUTs and flip-flops are fitted to Yosys's counts, and Vivado's will differ."],
    doubts: [],
  };
  const built = builds.map((build) => ({
    name: build.tool,
    source: build.source,
    meters: metersOf(build.resources, device),
    notes: notesOf(build),
    doubts: build.doubts,
  }));
  return { cards: [estimated, ...built, ...dieCards(design)], hasBuilds: builds.length > 0 };
}
