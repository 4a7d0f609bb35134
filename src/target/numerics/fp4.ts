/** MXFP4 weights: a block of E2M1 codes with one power-of-two scale. */
import { peakOf } from './blocks.js';
import { powerOfTwo } from './fixed.js';
import { WEIGHT_EXPONENT } from './formats.js';

/** What the codes widen to: twice their E2M1 values. Codes 8 to 15 are the negatives. */
export const FP4_MAGNITUDES = [0, 1, 2, 3, 4, 6, 8, 12] as const;
const LARGEST = FP4_MAGNITUDES[FP4_MAGNITUDES.length - 1];
const SIGN = FP4_MAGNITUDES.length;

/** The nearest code for each half unit of magnitude. */
const NEAREST = Uint8Array.from({ length: 2 * LARGEST + 1 }, (_, halves) => {
  const distances = FP4_MAGNITUDES.map((magnitude) => Math.abs(magnitude - (halves + 0.5) / 2));
  return distances.indexOf(Math.min(...distances));
});

const codeOf = (magnitude: number): number => NEAREST[Math.min(2 * magnitude, 2 * LARGEST) | 0];

function squaredError(values: Float64Array, exponent: number): number {
  const [unit, inverse] = [powerOfTwo(exponent), powerOfTwo(-exponent)];
  let sum = 0;
  for (let i = 0; i < values.length; i++) {
    const magnitude = Math.abs(values[i]);
    sum += (magnitude - unit * FP4_MAGNITUDES[codeOf(magnitude * inverse)]) ** 2;
  }
  return sum;
}

/**
 * As `quantiseWeights`, with two codes in each byte. Clipping the largest weight is often better
 * than a coarser step for all the others, so both are tried.
 */
export function quantiseFp4(values: Float64Array, codes: Int8Array): number {
  const peak = peakOf(values, 0, values.length);
  let exponent = Math.max(WEIGHT_EXPONENT.least, Math.floor(Math.log2(peak / LARGEST)) - 1);
  while (exponent <= WEIGHT_EXPONENT.most && peak > LARGEST * powerOfTwo(exponent + 1)) exponent++;
  if (squaredError(values, exponent + 1) < squaredError(values, exponent)) exponent++;

  const inverse = powerOfTwo(-exponent);
  const code = (value: number): number =>
    codeOf(Math.abs(value) * inverse) + (value < 0 ? SIGN : 0);
  for (let i = 0; i < values.length; i += 2) {
    codes[i / 2] = code(values[i]) | (code(values[i + 1]) << 4);
  }
  return exponent;
}

const widenCode = (code: number): number =>
  code < SIGN ? FP4_MAGNITUDES[code] : -FP4_MAGNITUDES[code - SIGN];

const PAIRS = Uint16Array.from(
  { length: 256 },
  (_, byte) => (widenCode(byte & 15) & 255) | (widenCode(byte >> 4) << 8),
);

/** Fills `mantissas`, which must start at an even address. */
export function widenFp4(codes: Int8Array, mantissas: Int8Array): void {
  const pairs = new Uint16Array(mantissas.buffer, mantissas.byteOffset, codes.length);
  for (let i = 0; i < codes.length; i++) pairs[i] = PAIRS[codes[i] & 255];
}
