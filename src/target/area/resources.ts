/** What a design takes of a device, whether estimated or synthesised. */
import type { Device } from '../../frontend/spec/devices.js';

export interface Resources {
  readonly dsp: number;
  readonly lut: number;
  readonly ff: number;
  /** In the device's own blocks. */
  readonly bram: number;
  readonly uram: number;
}

export const RESOURCE_KINDS = ['dsp', 'lut', 'ff', 'bram', 'uram'] as const;

export const resourcesOf = (amount: (kind: keyof Resources) => number): Resources => ({
  dsp: amount('dsp'),
  lut: amount('lut'),
  ff: amount('ff'),
  bram: amount('bram'),
  uram: amount('uram'),
});

/** What the shell leaves of each die. */
export const diesOf = (device: Device): readonly Resources[] => device.dies ?? [device];

export const freeResources = (device: Device): Resources =>
  resourcesOf((kind) => diesOf(device).reduce((sum, die) => sum + die[kind], 0));

/** The resources of which the design needs more than the shell leaves of the whole chip. */
export const shortages = (resources: Resources, device: Device | undefined): (keyof Resources)[] =>
  RESOURCE_KINDS.filter(
    (kind) => device !== undefined && resources[kind] > freeResources(device)[kind],
  );
