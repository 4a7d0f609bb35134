/** A project's record of its hardware, from which other models are compiled for it. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { engineRoom } from '../../compiler/device-memory.js';
import { ACTIVATION_NAMES } from '../../ir/network.js';
import { InputError } from '../../support/errors.js';
import { checkJson, readJson } from '../../support/files/json.js';
import type { Files } from '../../support/templates.js';
import { FEATURES, type Feature } from '../../target/design/capacity.js';
import { type Design, sign } from '../../target/design/design.js';
import { hlsForm } from '../hls/design.js';

export const HARDWARE_RECORD = 'hardware.json';
const VERSION = 1;

const size = z.int().nonnegative();
const features = Object.fromEntries(Object.keys(FEATURES).map((name) => [name, z.boolean()]));

// The signature depends on the order of keys, so these follow `Design` and `Capacity`.
const recordSchema = z.object({
  signature: size,
  engines: size,
  rows: size,
  cols: size,
  tokenTile: size,
  fractionBits: size,
  weightFormat: z.object({ fp4: z.boolean(), stack: size }),
  capacity: z.object({
    blockColumns: size,
    wideColumns: size,
    accumulatorSlots: size,
    maxDepth: size,
    normWidth: size,
    activation: z.enum(ACTIVATION_NAMES).optional(),
    features: z.object(features as Record<Feature, z.ZodBoolean>),
  }),
  hadamard: z.boolean().default(false),
  /** The memory that one engine reaches on the project's device, if it names one. */
  engineBytes: size.optional(),
  /** The one shape that the project's HLS kernel computes, if it has that kernel. */
  kernelShape: z.looseObject({}).optional(),
});

export type HardwareRecord = z.output<typeof recordSchema>;

export function hardwareRecord(design: Design): Files {
  const record = recordSchema.parse({
    ...design,
    engineBytes: design.device && Math.floor(engineRoom(design)),
    kernelShape: hlsForm(design) === 'kernel' ? design.shape : undefined,
  });
  return new Map([
    [HARDWARE_RECORD, `${JSON.stringify({ version: VERSION, ...record }, null, 2)}\n`],
  ]);
}

export function readHardwareRecord(folder: string): HardwareRecord {
  const path = join(folder, HARDWARE_RECORD);
  if (!existsSync(path)) {
    throw new InputError(
      `--for: ${folder} has no ${HARDWARE_RECORD}; name a folder that generate wrote`,
    );
  }
  const stored = readJson(path, z.looseObject({ version: z.int().positive() }));
  if (stored.version > VERSION) {
    throw new InputError(
      `${path} has version ${stored.version}, and this attnforge reads ${VERSION}; upgrade attnforge`,
    );
  }
  const record = checkJson(stored, recordSchema, path);
  if (sign(record) === record.signature) return record;
  throw new InputError(
    `${path} was edited, or is from an attnforge with other commands; restore the file, ` +
      'use the attnforge that wrote it, or generate the hardware again',
  );
}
