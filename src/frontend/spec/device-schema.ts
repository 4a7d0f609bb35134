/** `hardware.device`: the name of a board that we know, or a description of another. */
import { z } from 'zod';
import { DEVICES, type Device, FAMILIES, MIB } from './devices.js';
import { choice, powerOfTwo, real, section, text, whole } from './fields.js';

const count = (least: number) => whole(least, 10 ** 8);

/** These reach Tcl, make and config files, so they hold nothing that any of those interprets. */
const vendorName = (example: string) =>
  text.regex(
    /^[A-Za-z0-9][\w.:-]{0,99}$/,
    `is not a vendor's name; use letters, digits and . _ : - as in ${example}`,
  );

export const DEVICE_KEYS = {
  part: vendorName('xczu3eg-sbva484-1-e'),
  lut: count(1),
  ff: count(1).optional(),
  dsp: count(0),
  bram: count(0),
  uram: count(0).default(0),
  name: text
    .regex(/^[^\p{C}\p{Zl}\p{Zp}]{1,60}$/u, 'is not allowed; use one line of up to 60 characters')
    .optional(),
  family: choice(Object.keys(FAMILIES) as Device['family'][]).optional(),
  dies: whole(1, 4).default(1),
  portBits: powerOfTwo(64, 512).default(128),
  channels: whole(1, 32).default(1),
  channelGBps: real(0.01, 1000).default(12.8),
  channelMB: whole(1, 2 ** 20).default(1024),
  banks: choice(['DDR', 'HBM']).default('DDR'),
  platform: vendorName('xilinx_u200_gen3x16_xdma_2_202110_1').optional(),
  boardPart: vendorName('avnet.com:ultra96v2:part0').optional(),
};

const description = section(DEVICE_KEYS);

function familyOf(part: string): Device['family'] {
  if (/^LFE5/i.test(part)) return 'ecp5';
  return /^x[acq]7/i.test(part) ? '7-series' : 'ultrascale+';
}

function described({ channelMB, dies, ...given }: z.output<typeof description>): Device {
  const { part, lut, ff = 2 * lut, dsp, bram, uram, name = part, family = familyOf(part) } = given;
  const each = (total: number): number => Math.floor(total / dies);
  const die = { lut: each(lut), ff: each(ff), dsp: each(dsp), bram: each(bram), uram: each(uram) };
  return {
    ...given,
    ...FAMILIES[family],
    name,
    ff,
    channelBytes: channelMB * MIB,
    dies: Array(dies).fill(die),
  };
}

export const device = z
  .union([choice(DEVICES.map(({ name }) => name)), description])
  .transform((given) =>
    typeof given === 'string' ? DEVICES.find(({ name }) => name === given) : described(given),
  );
