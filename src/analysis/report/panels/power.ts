/** Rough power, part by part, with each part's assumption beside it. */
import { USUAL_DEVICE } from '../../../frontend/spec/devices.js';
import type { Facts } from '../facts.js';
import { extent, percent, roughly } from '../figures.js';
import {
  FAMILY_FACTOR,
  IDLE_SHARE,
  LEAKAGE_WATTS_A_MILLION_LUTS,
  PICOJOULES_A_BIT,
  PICOJOULES_A_CYCLE,
  type Power,
  roughPower,
} from '../power.js';
import { totalOf } from '../profile.js';

export function powerOf({ design, estimate, profile: { uses } }: Facts): Power {
  const running = uses.useful + uses.padding + uses.unevenShares;
  return roughPower(design, estimate, running / totalOf(uses));
}

export function powerView(facts: Facts): object {
  const { design, estimate, builds } = facts;
  const { device = USUAL_DEVICE } = design;
  const { watts, parts, sequencesPerJoule } = powerOf(facts);
  const each = (kind: keyof typeof PICOJOULES_A_CYCLE): string =>
    `${roughly(PICOJOULES_A_CYCLE[kind] * FAMILY_FACTOR[device.family])} pJ`;
  const words: Record<keyof Power['parts'], [name: string, assumption: string]> = {
    dsp: ['DSPs', `${each('dsp')} each a cycle`],
    fabric: ['Fabric', `${each('lut')} a LUT and ${each('ff')} a flip-flop, each cycle`],
    ram: ['On-chip RAM', `${each('bram')} a BRAM and ${each('uram')} a URAM, each cycle`],
    memory: [device.banks, `${PICOJOULES_A_BIT[device.banks]} pJ for each bit moved`],
    leakage: ['Leakage', `${LEAKAGE_WATTS_A_MILLION_LUTS} W for each million LUTs on the chip`],
  };
  return {
    watts: roughly(watts),
    sequencesPerJoule: roughly(sequencesPerJoule),
    gopsPerWatt: roughly((estimate.tops * 1e3) / watts),
    idleShare: percent(IDLE_SHARE).replace('.0', ''),
    assumedDevice: design.device ? '' : device.name,
    parts: Object.entries(parts).map(([part, its]) => {
      const [name, assumption] = words[part as keyof Power['parts']];
      return { name, assumption, watts: roughly(its), extent: extent(its / watts) };
    }),
    tools: builds.flatMap(({ tool, source, watts: its, doubts }) =>
      its && doubts.length === 0
        ? {
            tool,
            source,
            watts: its,
            sequencesPerJoule: roughly(estimate.sequencesPerSecond / its),
          }
        : [],
    ),
  };
}
