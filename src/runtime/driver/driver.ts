/** Runs a batch on an accelerator, launch by launch, as the host of a board would. */

import type { Program } from '../../compiler/program.js';
import type { Machine } from '../../ir/sequence.js';
import type { Shape } from '../../ir/shape.js';
import type { Design } from '../../target/design/design.js';
import type { Tile } from '../../target/isa/schedule.js';
import { centred } from './centring.js';
import { uploadsOf } from './inputs.js';
import { planLaunches } from './launches.js';
import { type Readout, readoutsOf } from './readouts.js';
import type { Upload } from './uploads.js';

/** All that the host does for one run of the accelerator. */
export interface Launch {
  readonly tiles: readonly Tile[];
  readonly uploads: readonly Upload[];
  readonly readouts: readonly Readout[];
}

/** Gives the wide values of each readout. Its work memory lasts from one launch to the next. */
export type Accelerator = (launch: Launch) => readonly Int32Array[];

/** Results as the accelerator gives them: integers, to be compared bit for bit. */
export interface WideResults {
  /** For each readout of each launch, [rows, columns]. */
  readonly wide: readonly Int32Array[];
  readonly saturated: boolean;
}

function toFloats(
  shape: Shape,
  { tensor, rows, columns, units }: Readout,
  wide: Int32Array,
): Float32Array {
  const isCentred = tensor === 'tokenLogits' && shape.language?.centred;
  const width = columns.length - (isCentred ? 1 : 0);
  const share = width / units.length;
  const floats = new Float32Array(rows.length * width);
  for (let row = 0; row < rows.length; row++) {
    const start = row * columns.length;
    const mean = isCentred ? wide[start + width] : 0;
    for (let column = 0; column < width; column++) {
      floats[row * width + column] = (wide[start + column] + mean) * units[(column / share) | 0];
    }
  }
  return floats;
}

export function drive(design: Design, program: Program, accelerator: Accelerator): Machine {
  return (given, logits) => {
    const centredBatch = given.map((sequence) => centred(design.shape, sequence));
    const batch = centredBatch.map(({ sequence }) => sequence);
    const results = batch.map(() => ({}) as Record<Readout['tensor'], Float32Array>);
    for (const plan of planLaunches(design, program.work, batch, logits)) {
      const uploads = uploadsOf(design, program, plan, batch);
      const readouts = readoutsOf(design, program, plan, batch, logits);
      for (const [index, wide] of accelerator({ tiles: plan.tiles, uploads, readouts }).entries()) {
        const readout = readouts[index];
        results[readout.sequence][readout.tensor] = toFloats(design.shape, readout, wide);
      }
    }
    return results.map((result, at) => centredBatch[at].restore(result));
  };
}
