/** A norm's row statistics. The sums are exact, so they do not depend on order or on engines. */
import { narrow, narrowingShift, peakOf } from './blocks.js';
import { bitLength, clamp, type Factor, MAX_FACTOR_SHIFT, roundShift } from './fixed.js';
import { FACTOR_BITS, TABLE_FRACTION_BITS } from './formats.js';
import { interpolate, positionBits, RSQRT_TABLE } from './tables.js';

export interface Moments {
  sum: bigint;
  squares: bigint;
}

export interface NormConstants {
  readonly normWidth: number;
  /** width^2 * eps, in squared wide units, and at least 1. */
  readonly normEpsilon: number;
  /** False for an RMS norm, which is LayerNorm with a sum of zero. */
  readonly normCentres: boolean;
}

export function normConstants(
  width: number,
  eps: number,
  fractionBits: number,
  normCentres = true,
): NormConstants {
  const normEpsilon = Math.max(1, roundShift(width * width * eps, -2 * fractionBits));
  return { normWidth: width, normEpsilon, normCentres };
}

/**
 * Rounds one block of wide values, in place, to mantissas that an 18 x 18 multiplier can square,
 * and adds them to the moments. The norm later subtracts the mean from these same rounded values,
 * so a constant row gives exactly zero.
 */
export function gatherMoments(block: Int32Array, moments: Moments): void {
  const shift = narrowingShift(peakOf(block, 0, block.length), FACTOR_BITS);
  let sum = 0;
  let squares = 0;
  for (let lane = 0; lane < block.length; lane++) {
    const mantissa = narrow(block[lane], shift, FACTOR_BITS);
    block[lane] = mantissa << shift;
    sum += mantissa;
    squares += mantissa * mantissa;
  }
  moments.sum += BigInt(sum) << BigInt(shift);
  moments.squares += BigInt(squares) << BigInt(2 * shift);
}

export function rowMean(moments: Moments, width: number): number {
  return Math.floor((Number(moments.sum) + (width >> 1)) / width);
}

/** 1 / sigma = width / sqrt(width * sum(x^2) - sum(x)^2 + width^2 * eps). */
export function inverseDeviation(
  moments: Moments,
  { normWidth, normEpsilon }: NormConstants,
  fractionBits: number,
): Factor {
  const spread = BigInt(normWidth) * moments.squares - moments.sum ** 2n + BigInt(normEpsilon);
  const top = spread.toString(2).length - 1;
  const bits = positionBits(RSQRT_TABLE) - 1;
  const fraction = Number((spread << BigInt(bits)) >> BigInt(top)) - 2 ** bits;
  const root = interpolate(RSQRT_TABLE, ((top & 1) << bits) + fraction);
  const widthTop = bitLength(normWidth) - 1;
  const shift = TABLE_FRACTION_BITS + (top >> 1) - widthTop - fractionBits;
  // The lower limit caps 1/sigma near 2^16, which only a row that is constant to 2^-16 reaches.
  return {
    mantissa: roundShift(root * normWidth, widthTop),
    shift: clamp(shift, 0, MAX_FACTOR_SHIFT),
  };
}
