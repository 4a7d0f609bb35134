/**
 * Scalar fixed-point steps. Integers are held in doubles, which are exact to 2^53; the widest
 * value here, a wide times a factor, has 50 bits.
 */
import { FACTOR_BITS, FACTOR_SHIFT_BITS, GUARD_BITS, TERM_BITS, WIDE_BITS } from './formats.js';

/** The sticky flag that any saturation raises. */
export interface Overflow {
  saturated: boolean;
}

/** mantissa * 2^-shift. */
export interface Factor {
  readonly mantissa: number;
  readonly shift: number;
}

export const MAX_FACTOR_SHIFT = 2 ** FACTOR_SHIFT_BITS - 1;

const POWER_RANGE = 256;
const POWERS = Float64Array.from({ length: 2 * POWER_RANGE + 1 }, (_, i) => 2 ** (i - POWER_RANGE));

/** 2^exponent from a table, since `**` is slow. Anything past its ends is far past every format. */
export function powerOfTwo(exponent: number): number {
  return POWERS[(clamp(exponent, -POWER_RANGE, POWER_RANGE) + POWER_RANGE) | 0];
}

/** Comparisons are several times faster here than `Math.min` and `Math.max`. */
export function clamp(value: number, least: number, most: number): number {
  if (value < least) return least;
  if (value > most) return most;
  return value;
}

/** value * 2^-shift to the nearest integer, ties upwards. A negative shift goes left. */
export function roundShift(value: number, shift: number): number {
  return Math.floor(value * powerOfTwo(-shift) + 0.5);
}

/** Bits in a non-negative integer below 2^53. */
export function bitLength(value: number): number {
  return value < 2 ** 32 ? 32 - Math.clz32(value) : 64 - Math.clz32(value / 2 ** 32);
}

export function saturate(value: number, overflow: Overflow, bits: number = WIDE_BITS): number {
  const limit = powerOfTwo(bits - 1);
  if (value >= -limit && value < limit) return value;
  overflow.saturated = true;
  return value < 0 ? -limit : limit - 1;
}

/** The nearest wide value. The caller checks the range. */
export function toWide(value: number, fractionBits: number): number {
  return roundShift(value, -fractionBits);
}

export function fromWide(wide: number, fractionBits: number): number {
  return wide * powerOfTwo(-fractionBits);
}

export function scale(wide: number, factor: Factor, overflow: Overflow): number {
  return saturate(roundShift(wide * factor.mantissa, factor.shift), overflow);
}

/** The closest factor, or undefined if the value is too large for one. */
export function toFactor(value: number): Factor | undefined {
  for (let shift = MAX_FACTOR_SHIFT; shift >= 0; shift--) {
    const mantissa = roundShift(value, -shift);
    if (Math.abs(mantissa) < 2 ** (FACTOR_BITS - 1)) return { mantissa, shift };
  }
  return undefined;
}

/** A dot product of two blocks, whose exponents add up to `exponent`, in accumulator units. */
export function alignTerm(
  dot: number,
  exponent: number,
  fractionBits: number,
  overflow: Overflow,
): number {
  return saturate(roundShift(dot, -(exponent + fractionBits + GUARD_BITS)), overflow, TERM_BITS);
}

/** A finished sum as a wide value. */
export function leaveAccumulator(sum: number, overflow: Overflow): number {
  return saturate(roundShift(sum, GUARD_BITS), overflow);
}
