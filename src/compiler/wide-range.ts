import type { Node } from '../ir/graph.js';
import { InputError } from '../support/errors.js';
import { FRACTION_BITS } from '../support/limits.js';
import { toWide } from '../target/numerics/fixed.js';
import { WIDE_BITS, wideRange } from '../target/numerics/formats.js';

/** A wide value of this tensor is worth two to the minus this, in the model's own units. */
export const fractionBitsOf = (design: { fractionBits: number }, { exponent = 0 }: Node): number =>
  design.fractionBits + exponent;

/** A user's value that does not fit. `fact` is the message without its advice. */
export class PastRange extends InputError {
  constructor(
    readonly fact: string,
    wayOut: string,
  ) {
    super(`${fact}; ${wayOut}`);
  }
}

/** `toWide` for a user's value. `describe` names it, and is called only if it does not fit. */
export function toWideChecked(value: number, fractionBits: number, describe: () => string): number {
  const wide = toWide(value, fractionBits);
  if (wide >= -(2 ** (WIDE_BITS - 1)) && wide < 2 ** (WIDE_BITS - 1)) return wide;
  const fitting = WIDE_BITS - 2 - Math.floor(Math.log2(Math.abs(value)));
  const wayOut =
    fitting >= FRACTION_BITS.least
      ? `set numerics.fractionBits to ${fitting} or less`
      : 'scale or repair that tensor';
  const range = wideRange(fractionBits);
  throw new PastRange(`${describe()}: ${value} is outside the wide range, +-${range}`, wayOut);
}
