/** The widths and fixed points that the model, the RTL and the HLS kernel all take from here. */

/** Wide values: everything outside the array. */
export const WIDE_BITS = 32;
/** Below an RMS of this many steps, rounding to a step costs more than rounding to a block does. */
export const LEAST_STEPS = 32;

/** Block mantissas are symmetric, -127..127, which is what makes DSP packing exact. */
export const MANTISSA_BITS = 8;
/** From a wide value to a mantissa. */
export const LONGEST_SHIFT = WIDE_BITS - MANTISSA_BITS;
export const EXPONENT_BITS = 8;
export const WEIGHT_EXPONENT = { least: -64, most: 24 } as const;

/** Accumulators keep this many fraction bits more than wide values. */
export const GUARD_BITS = 2;
/** One shifted dot product saturates at the wide range; their sum is given room never to. */
export const TERM_BITS = WIDE_BITS + GUARD_BITS;

/** A factor is a signed mantissa and a right shift, so that a multiplier is 32 x 18. */
export const FACTOR_BITS = 18;
export const FACTOR_SHIFT_BITS = 6;

export const TABLE_FRACTION_BITS = 16;
/** Bits of a table position that lie between two entries. */
export const TABLE_STEP_BITS = 15;

/** Fraction bits of the softmax row sum, whose unit is 2^(largest score). */
export const ROW_SUM_FRACTION_BITS = 22;
/** Fraction bits of a probability's mantissa, whose unit is the largest in its block. */
export const PROBABILITY_FRACTION_BITS = MANTISSA_BITS - 2;
/** Fraction bits of the PV accumulator, whose unit is 2^(largest score plus V exponent). */
export const CONTEXT_FRACTION_BITS = 9;
/** Fraction bits of a probability that has been divided by its row sum. */
export const NORMALISED_FRACTION_BITS = 30;

/** Fraction bits of RoPE's cosines and sines, which are the mantissas of factors. */
export const ROTATION_FRACTION_BITS = 16;
/** Fraction bits of low-rank attention's `e` and `f`. */
export const MIX_FRACTION_BITS = 18;

/** Magnitudes below this fit a wide value. */
export const wideRange = (fractionBits: number): number => 2 ** (WIDE_BITS - 1 - fractionBits);
