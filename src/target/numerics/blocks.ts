/** Blocks: `rows` INT8 mantissas that share one power-of-two exponent. */
import { bitLength, clamp, roundShift } from './fixed.js';
import { MANTISSA_BITS, WEIGHT_EXPONENT, WIDE_BITS } from './formats.js';

export const largestMantissa = (bits: number): number => (1 << (bits - 1)) - 1;

export function peakOf(values: ArrayLike<number>, start: number, count: number): number {
  let peak = 0;
  for (let i = start; i < start + count; i++) peak = Math.max(peak, Math.abs(values[i]));
  return peak;
}

/**
 * The least shift that rounds a wide magnitude into a mantissa of `bits` bits. A block's exponent
 * is this shift less the fraction bits.
 */
export function narrowingShift(peak: number, bits: number = MANTISSA_BITS): number {
  const fits = Math.max(0, bitLength(peak) - (bits - 1));
  const shift = roundShift(peak, fits) > largestMantissa(bits) ? fits + 1 : fits;
  return Math.min(shift, WIDE_BITS - bits);
}

/** Only the top 0.4% of the wide range, where the shift can grow no more, meets the clamp. */
export function narrow(wide: number, shift: number, bits: number = MANTISSA_BITS): number {
  const limit = largestMantissa(bits);
  return clamp(roundShift(wide, shift), -limit, limit);
}

/**
 * Rounds real weights into `mantissas`, and returns their exponent. One above
 * `WEIGHT_EXPONENT.most`, or NaN, means that they cannot be held.
 */
export function quantiseWeights(values: Float64Array, mantissas: Int8Array): number {
  const peak = peakOf(values, 0, values.length);
  const limit = largestMantissa(MANTISSA_BITS);
  // The logarithm only picks where the search starts, so its rounding cannot change the result.
  let exponent = Math.max(WEIGHT_EXPONENT.least, Math.floor(Math.log2(peak)) - MANTISSA_BITS + 1);
  while (exponent <= WEIGHT_EXPONENT.most && roundShift(peak, exponent) > limit) exponent++;
  for (let i = 0; i < values.length; i++) mantissas[i] = roundShift(values[i], exponent);
  return exponent;
}

/** Rounds wide values into `mantissas`, and returns their exponent. */
export function quantiseWide(
  wide: Int32Array,
  mantissas: Int8Array,
  fractionBits: number,
  shift: number = narrowingShift(peakOf(wide, 0, wide.length)),
): number {
  for (let i = 0; i < wide.length; i++) mantissas[i] = narrow(wide[i], shift);
  return shift - fractionBits;
}
