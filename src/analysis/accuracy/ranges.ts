/** Whether a network's values suit the wide format, and how many fraction bits would. */

import { FRACTION_BITS } from '../../support/limits.js';
import { wideRange } from '../../target/numerics/formats.js';

export interface Range {
  readonly name: string;
  /** The largest magnitude. */
  readonly peak: number;
  /** The RMS in the sequence where it is least, but not zero. */
  readonly leastRms: number;
}

/** Below this many wide units, rounding to a unit costs more than rounding to a block does. */
const LEAST_UNITS = 32;

export class RangeTally {
  private readonly byName = new Map<string, Range>();

  add(name: string, values: Float32Array, gain = 1): void {
    let [peak, squares] = [0, 0];
    for (let at = 0; at < values.length; at++) {
      peak = Math.max(peak, Math.abs(values[at]));
      squares += values[at] ** 2;
    }
    if (peak === 0) return;
    const rms = gain * Math.sqrt(squares / values.length);
    const earlier = this.byName.get(name);
    this.byName.set(name, {
      name,
      peak: Math.max(gain * peak, earlier?.peak ?? 0),
      leastRms: Math.min(rms, earlier?.leastRms ?? rms),
    });
  }

  /** In the order that they are computed. */
  get ranges(): Range[] {
    return [...this.byName.values()];
  }
}

export const underflows = ({ leastRms }: Range, fractionBits: number): boolean =>
  leastRms * 2 ** fractionBits < LEAST_UNITS;

/** The nearest to `fractionBits` with which no tensor overflows or underflows, if any will do. */
export function fittingFractionBits(
  ranges: readonly Range[],
  fractionBits: number,
): number | undefined {
  const { least, most } = FRACTION_BITS;
  return Array.from({ length: most - least + 1 }, (_, more) => least + more)
    .sort((a, b) => Math.abs(a - fractionBits) - Math.abs(b - fractionBits))
    .find((bits) => ranges.every((one) => one.peak < wideRange(bits) && !underflows(one, bits)));
}
