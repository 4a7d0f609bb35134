/** The table of micro-ops, as the cases of a SystemVerilog function. */
import { pascalCase } from '../../support/listing.js';
import type { Features } from '../../target/isa/features.js';
import { flag, type Layout } from '../../target/isa/layout.js';
import {
  EXPANSION,
  MICRO_OP,
  type MicroOp,
  takesScores,
  takesValueExponents,
  WEIGHTINGS,
} from '../../target/isa/micro-ops.js';

export const MICRO_OP_WORD = {
  ...MICRO_OP,
  takesScores: flag("It begins with a product, and takes the span's mask"),
  takesValueExponents: flag("It takes the exponents of the page's V"),
};

/** A packed struct's members, from the top bit down. */
const packed = (layout: Layout, values: object): string =>
  Object.entries(layout)
    .map(([name, { choices }]) => {
      const value = values[name as keyof object];
      return choices ? pascalCase(name) + pascalCase(value) : `1'b${Number(value)}`;
    })
    .reverse()
    .join(', ');

const packedOp = (op: MicroOp): string =>
  packed(MICRO_OP_WORD, {
    ...op,
    takesScores: takesScores(op),
    takesValueExponents: takesValueExponents(op),
  });

/** Only the weightings that the design has hardware for, so that synthesis drops the rest. */
export function expansionsView(features: Features): object[] {
  const [plain, ...others] = Object.entries(WEIGHTINGS)
    .filter(([, { needs }]) => needs.every((feature) => features[feature]))
    .map(([name, expansion]) => ({
      label: `Weighting${pascalCase(name)}`,
      doc: expansion.doc,
      head: packed(EXPANSION, expansion),
      prepare: expansion.prepares ? packedOp(expansion.microOps[0]) : "MicroOpBits'(0)",
      weigh: packedOp(expansion.microOps[expansion.microOps.length - 1]),
    }));
  return [...others, { ...plain, label: 'default' }];
}
