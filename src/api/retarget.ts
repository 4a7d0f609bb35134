/** Fits a model to hardware that was generated earlier, or says why it does not fit. */

import { imageSizes } from '../compiler/device-memory.js';
import { type HardwareRecord, readHardwareRecord } from '../emit/project/hardware-record.js';
import { openModel } from '../frontend/open.js';
import type { Spec } from '../frontend/spec/spec.js';
import type { Shape } from '../ir/network.js';
import type { OpenDesign } from '../runtime/problem.js';
import { InputError } from '../support/errors.js';
import type { Progress } from '../support/progress.js';
import { describeBytes } from '../support/wording.js';
import { type Capacity, FEATURES, type Feature } from '../target/design/capacity.js';
import { type Design, longestLoop, resolveDesign } from '../target/design/design.js';
import { indexBits } from '../target/design/hardware.js';

/** Keys that change the results or the images, where the spec contradicts the hardware. */
function contradictions({ hardware, numerics }: Spec, record: HardwareRecord): string[] {
  const keys: [key: string, asked: unknown, built: unknown][] = [
    ...(['engines', 'rows', 'cols', 'tokenTile'] as const).map(
      (key): [string, unknown, unknown] => [`hardware.${key}`, hardware[key], record[key]],
    ),
    ['numerics.fractionBits', numerics.fractionBits, record.fractionBits],
    ['numerics.weights', numerics.weights, record.weightFormat.fp4 ? 'fp4' : 'int8'],
  ];
  return keys
    .filter(([, asked, built]) => asked !== undefined && asked !== built)
    .map(
      ([key, asked, built]) => `${key} is ${asked}, and the hardware has ${built}; set it to that`,
    );
}

function missingParts(needed: Capacity, built: Capacity): string[] {
  const missing = (Object.keys(FEATURES) as Feature[])
    .filter((feature) => needed.features[feature] && !built.features[feature])
    .map((feature) => `the model needs hardware for ${FEATURES[feature]}`);
  const [wanted, present] = [needed.activation, built.activation];
  if (!wanted || !present || wanted === present) return missing;
  return [...missing, `the model's activation is ${wanted}, and the hardware computes ${present}`];
}

function shortfalls(needed: Capacity, built: Capacity): string[] {
  const sizes: [need: number, room: number, what: string][] = [
    [needed.blockColumns, built.blockColumns, 'columns of block buffer (for its width and FFN)'],
    [needed.wideColumns, built.wideColumns, 'columns of wide buffer (for its width)'],
    [needed.accumulatorSlots, built.accumulatorSlots, 'sums for each token (for its head width)'],
    // The accumulators are as wide as the next power of two takes.
    [needed.maxDepth, 2 ** indexBits(built.maxDepth), 'blocks in one sum'],
    [built.features.norm ? needed.normWidth : 0, built.normWidth, 'values in a normalised row'],
  ];
  return sizes
    .filter(([need, room]) => need > room)
    .map(([need, room, what]) => `the model needs ${need} ${what}, and the hardware has ${room}`);
}

function overflow(design: Design, { engineBytes = Infinity }: HardwareRecord): string[] {
  const { weightBytes, workBytes } = imageSizes(design);
  if (weightBytes + workBytes <= engineBytes) return [];
  return [
    `each engine needs ${describeBytes(weightBytes + workBytes)} of memory, and reaches ` +
      `${describeBytes(engineBytes)}; lower model.tokens or model.layers`,
  ];
}

/** `folder` is what messages call the hardware. */
function retarget(spec: Spec, shape: Shape, record: HardwareRecord, folder: string): Design {
  const { engines, rows, cols, tokenTile, weightFormat, capacity, signature } = record;
  const refuse = (reasons: readonly string[], wayOut = ''): void => {
    if (reasons.length === 0) return;
    const lines = [`The spec does not fit the hardware in ${folder}:`, ...reasons];
    throw new InputError(lines.join('\n  ') + wayOut);
  };
  const newHardware = '\nUse a model that fits, or generate hardware for this one';

  refuse(contradictions(spec, record));
  if (tokenTile < Math.min(rows, longestLoop(shape))) {
    refuse([`its tile of ${tokenTile} tokens holds no sequence longer than that`], newHardware);
  }
  const own = resolveDesign({ ...spec, hardware: { engines, rows, cols, tokenTile } }, shape);
  refuse(
    [...missingParts(own.capacity, capacity), ...shortfalls(own.capacity, capacity)],
    newHardware,
  );

  const suitsKernel = JSON.stringify(shape) === JSON.stringify(record.kernelShape);
  const hls = suitsKernel ? 'kernel' : 'programmable';
  const hadamard = own.hadamard && record.hadamard;
  const design: Design = { ...own, weightFormat, capacity, hadamard, signature, hls };
  refuse(overflow(design, record));
  return design;
}

/** As `openDesign`, for the hardware of the project in `folder`. */
export async function openForHardware(
  spec: Spec,
  folder: string,
  progress: Progress,
): Promise<OpenDesign> {
  const record = readHardwareRecord(folder);
  const model = await openModel(spec, progress);
  const design = retarget(spec, model.shape, record, folder);
  if (record.kernelShape && design.hls === 'programmable') {
    progress(`Warning: the HLS kernel in ${folder} has another shape, so only its RTL runs this`);
  }
  return { design, model };
}
