/** What the vector pipeline does lane by lane with factors, for gates, RoPE and attention. */
import { narrow, narrowingShift, peakOf } from './blocks.js';
import {
  bitLength,
  clamp,
  type Factor,
  MAX_FACTOR_SHIFT,
  type Overflow,
  powerOfTwo,
  roundShift,
  saturate,
  scale,
  toFactor,
} from './fixed.js';
import {
  FACTOR_BITS,
  LONGEST_SHIFT,
  MIX_FRACTION_BITS,
  ROTATION_FRACTION_BITS,
  TABLE_FRACTION_BITS,
  WIDE_BITS,
} from './formats.js';
import { interpolate, LOG_TABLE, positionBits } from './tables.js';

/** A factor takes one wide value's place, with its shift above its mantissa. */
export const packFactor = ({ mantissa, shift }: Factor): number =>
  (shift << FACTOR_BITS) | (mantissa & ((1 << FACTOR_BITS) - 1));

export const unpackFactor = (word: number): Factor => ({
  mantissa: (word << (WIDE_BITS - FACTOR_BITS)) >> (WIDE_BITS - FACTOR_BITS),
  shift: (word >> FACTOR_BITS) & MAX_FACTOR_SHIFT,
});

/** Rounds a block of values with `fractionBits`, in place, to packed factors with one shift. */
export function toFactors(block: Int32Array, fractionBits: number, overflow: Overflow): void {
  const dropped = narrowingShift(peakOf(block, 0, block.length), FACTOR_BITS);
  if (dropped > fractionBits) overflow.saturated = true;
  const shift = Math.max(0, fractionBits - dropped);
  for (let lane = 0; lane < block.length; lane++) {
    block[lane] = packFactor({ mantissa: narrow(block[lane], dropped, FACTOR_BITS), shift });
  }
}

export function multiplyLanes(block: Int32Array, factors: Int32Array, overflow: Overflow): void {
  for (let lane = 0; lane < block.length; lane++) {
    block[lane] = scale(block[lane], unpackFactor(factors[lane]), overflow);
  }
}

/**
 * Turns each pair of neighbours by the angle whose cosine and sine are in the same two lanes, and
 * then adds `bias`.
 */
export function rotate(
  block: Int32Array,
  rotations: Int32Array,
  overflow: Overflow,
  bias?: Int32Array,
): void {
  const times = (value: number, mantissa: number): number =>
    scale(value, { mantissa, shift: ROTATION_FRACTION_BITS }, overflow);
  for (let lane = 0; lane < block.length; lane += 2) {
    const [x, y, cosine, sine] = [
      block[lane],
      block[lane + 1],
      rotations[lane],
      rotations[lane + 1],
    ];
    block[lane] = saturate(times(x, cosine) + times(y, -sine) + (bias?.[lane] ?? 0), overflow);
    block[lane + 1] = saturate(
      times(y, cosine) + times(x, sine) + (bias?.[lane + 1] ?? 0),
      overflow,
    );
  }
}

/** log2 of a positive value with `pointBits` fraction bits, as a wide value. */
export function logarithm(value: number, pointBits: number, fractionBits: number): number {
  const top = bitLength(value) - 1;
  const bits = positionBits(LOG_TABLE);
  const position = Math.floor(value * powerOfTwo(bits - top)) - 2 ** bits;
  const fraction = roundShift(interpolate(LOG_TABLE, position), TABLE_FRACTION_BITS - fractionBits);
  return (top - pointBits) * 2 ** fractionBits + fraction;
}

export const LOG2E = toFactor(Math.LOG2E) as Factor;

/** log2(elu(x) + 1), which makes linear attention's features a softmax's scores. */
export function logFeature(wide: number, fractionBits: number, overflow: Overflow): number {
  const below = scale(wide, LOG2E, overflow);
  return wide < 0 ? below : logarithm(wide + 2 ** fractionBits, fractionBits, fractionBits);
}

const FOLD_BITS = FACTOR_BITS - 2;
export const FOLD_MANTISSA = 2 ** FOLD_BITS;

/** What a mixing weight is multiplied by, so that it carries its key's V exponent. */
export const foldFactor = (valueExponent: number, fractionBits: number): Factor => ({
  mantissa: FOLD_MANTISSA,
  shift: clamp(LONGEST_SHIFT - fractionBits - valueExponent, 0, MAX_FACTOR_SHIFT),
});

/** A block of such weights has an exponent that is this much too high. */
export const FOLD_EXCESS = MIX_FRACTION_BITS + FOLD_BITS - LONGEST_SHIFT;
