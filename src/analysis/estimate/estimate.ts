/** Cycles, traffic and resources from shapes alone. */

import { fitsDeviceMemory, type ImageSizes, imageSizes } from '../../compiler/device-memory.js';
import { planProgram } from '../../compiler/program.js';
import { allKept, type LogitRows, type Outline } from '../../ir/sequence.js';
import type { Shape } from '../../ir/shape.js';
import { estimateResources, onChipBytes } from '../../target/area/estimate.js';
import type { Resources } from '../../target/area/resources.js';
import type { Design } from '../../target/design/design.js';
import { estimateTraffic } from './cycles.js';
import { fitOf } from './fit.js';
import { estimateHlsCycles } from './hls-cycles.js';
import { type Performance, performanceOf, type Task } from './rates.js';

/** A sequence with no masked token. A core's keys are cut short with it, if they are as many. */
export function outlineOf({ core, tokens }: Shape, length: number): Outline {
  const keyKeep = core && allKept(core.keys === tokens ? length : core.keys);
  return { keep: allKept(length), keyKeep };
}

/** What the driver would be asked, if no sequence ended early. */
export function tasksFor(
  batch: readonly Outline[],
  logits: LogitRows = 'all',
  newTokens = 0,
): Task[] {
  if (newTokens === 0) return [{ batch, logits }];
  return batch.flatMap((prompt) =>
    Array.from({ length: newTokens }, (_, step) => {
      const past = Uint8Array.from([...prompt.keep, ...allKept(Math.max(0, step - 1))]);
      return { batch: [step === 0 ? prompt : { keep: allKept(1), past }], logits };
    }),
  );
}

export const estimatePerformance = (design: Design, tasks: readonly Task[]): Performance =>
  performanceOf(design, tasks, estimateTraffic(design, planProgram(design), tasks));

export const estimateCycles = (design: Design, tasks: readonly Task[]): number =>
  estimateTraffic(design, planProgram(design), tasks).cycles;

export interface Estimate extends Performance {
  /** Estimated from the IIs that the design's HLS states. */
  readonly hlsCycles: number;
  readonly resources: Resources;
  readonly onChipBytes: number;
  readonly images: ImageSizes;
  readonly fits: boolean;
}

export function estimate(design: Design, tasks: readonly Task[]): Estimate {
  const resources = estimateResources(design);
  return {
    ...estimatePerformance(design, tasks),
    hlsCycles: estimateHlsCycles(design, tasks),
    resources,
    onChipBytes: onChipBytes(design),
    images: imageSizes(design),
    fits: fitOf(design).fits && fitsDeviceMemory(design),
  };
}
