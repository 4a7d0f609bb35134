/** Which of the network's operations each command of a program belongs to. */
import type { LinearPlacement } from '../../compiler/builder.js';
import type { Program } from '../../compiler/program.js';
import type { Design } from '../../target/design/design.js';
import type { Spread } from '../../target/design/geometry.js';
import type { CommandOf } from '../../target/isa/commands.js';

/** In a layer's order. Those of products have the compiler's names as their keys. */
export const OPERATIONS = {
  'patch projection': 'Patch embedding',
  key: 'K projection',
  value: 'V projection',
  query: 'Q projection',
  attention: 'Attention',
  output: 'Output projection',
  gate: 'FFN gate',
  up: 'FFN up',
  down: 'FFN down',
  'token head': 'Head',
  vector: 'Norms, loads and spills',
} as const;

export type Operation = keyof typeof OPERATIONS;

export interface Role {
  readonly operation: Operation;
  readonly layer?: number;
  /** Of the work that the command deals out, the share that is not an engine's empty turn. */
  readonly dealt: number;
}

/** The share of a run of blocks that hold anything. Blocks go to the engines in turn. */
function filledShare(spread: Spread, engines: number, first: number, blocks: number): number {
  let filled = 0;
  for (let block = first; block < first + blocks; block++) {
    filled += Number(spread.indexOf(block % engines, Math.floor(block / engines), 0) >= 0);
  }
  return filled / blocks;
}

function dealtShare(
  { engines }: Design,
  { input, output, firstColumn }: LinearPlacement,
  { columns }: CommandOf<'product'>,
): number {
  return (
    filledShare(input, engines, 0, input.depth) *
    filledShare(output, engines, firstColumn * engines, columns * engines)
  );
}

/** One for each command. */
export function rolesOf(design: Design, { commands, labels, placements }: Program): Role[] {
  const { shape, engines, geometry } = design;
  const placed = new Map(placements.map((placement) => [placement.address, placement]));
  return commands.map((command, index) => {
    const [, digits, name] = /^(?:layer (\d+) )?(.*)$/.exec(labels[index]) as RegExpExecArray;
    const layer = digits === undefined ? undefined : Number(digits);
    if (command.opcode === 'product') {
      const dealt = dealtShare(design, placed.get(command.weights) as LinearPlacement, command);
      return { operation: name as Operation, layer, dealt };
    }
    if (command.opcode === 'attend' || shape.core) {
      const dealt = shape.heads / (engines * geometry.queryHeads.local);
      return { operation: 'attention', layer, dealt };
    }
    // A head that is wider than a block is stored by a command of its own.
    const stored = /^(key|value) /.exec(name)?.[1] as Operation | undefined;
    return { operation: stored ?? 'vector', layer, dealt: 1 };
  });
}
