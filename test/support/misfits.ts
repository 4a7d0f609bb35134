/** Programs that their hardware must refuse. */
import { SIZE_NAMES } from '../../src/target/design/compatibility.js';
import type { Command, CommandOf } from '../../src/target/isa/commands.js';
import { featureMask } from '../../src/target/isa/features.js';

type Setup = CommandOf<'setup'>;

const changes: Record<string, (setup: Setup) => Partial<Setup>> = {
  'another version': ({ version }) => ({ version: version + 1 }),
  'another signature': ({ signature }) => ({ signature: (signature ^ 1) >>> 0 }),
  'a Hadamard stage': ({ features }) => ({ features: features | featureMask(['hadamard']) }),
  'a reserved feature': ({ features }) => ({ features: features | featureMask(['softCap']) }),
  'a feature that has no name yet': ({ features }) => ({ features: features + 2 ** 31 }),
  ...Object.fromEntries(
    SIZE_NAMES.map((size) => [`more ${size}`, (setup: Setup) => ({ [size]: setup[size] + 1 })]),
  ),
};

/** For each, what it asks for, and the change to a command of a program that fits exactly. */
export const MISFITS = Object.entries(changes).map(
  ([name, change]) =>
    [
      name,
      (command: Command): Command =>
        command.opcode === 'setup' ? { ...command, ...change(command) } : command,
    ] as const,
);
