/** The commands that the model and the RTL both run. */
import {
  choice,
  decode,
  encode,
  flag,
  type Layout,
  layoutBits,
  RECORD_BYTES,
  uint,
  type Values,
} from './layout.js';
import { ADDRESS_BITS } from './memory.js';
import { ROLE, type Tile } from './schedule.js';

export const COLUMN_BITS = 16;

/** Zero is no command, so that blank memory stops the accelerator. */
const OPCODES = ['invalid', 'setup', 'repeat', 'product', 'map', 'attend', 'halt'] as const;

export const HEADER = { opcode: choice(OPCODES, 'Which command this is') };

/** What the vector pipeline does with each column; `product` and `map` both begin with it. */
export const PIPELINE = {
  ...HEADER,
  columns: uint(COLUMN_BITS, 'Columns that each engine makes'),
  operands: uint(ADDRESS_BITS, 'Biases, or gamma and beta, in the weights'),
  combine: choice(['none', 'add', 'multiply', 'rotate'], 'What to do with the wide buffer'),
  wideSource: uint(COLUMN_BITS, 'First column read there'),
  gather: choice(
    ['none', 'moments', 'peak', 'factors', 'sum', 'hadamard'],
    'Row statistics to keep for a later map, or another way to round',
  ),
  toWide: flag('Write the wide buffer'),
  wideColumn: uint(COLUMN_BITS, 'First column written there'),
  toBlocks: flag('Write the block buffer'),
  blockColumn: uint(COLUMN_BITS, 'First column written there'),
  store: choice(['none', 'wide', 'blocks', 'scalars'], 'Write the work memory, in this form'),
  address: uint(ADDRESS_BITS, 'The tensor loaded or stored, in the work memory'),
  stride: uint(ADDRESS_BITS, 'Lines between its columns'),
};

/** How an `attend` weighs each key. L is the query's log sum, and D its gathered sum. */
export const WEIGHTINGS = {
  softmax: 'Online softmax of the scores',
  maximum: 'Only finds the maxima of the scores',
  settled: 'Softmax, with the maxima that the attend before it found',
  probabilities: 'Only stores 2^(score - L), with 30 fraction bits',
  features: 'Softmax of log2(elu(score) + 1), plus L if `byKey`',
  mix: 'Wide weights from memory, at `keys`; no scores',
  recompute: '2^(score - L), with 30 fraction bits, against plain squares',
  gradient: 'That, times (a second score - D), against plain squares',
} as const;

export type Weighting = keyof typeof WEIGHTINGS;

/** Whether it goes on to sum the values. */
export const hasContext = (weighting: Weighting): boolean =>
  weighting !== 'maximum' && weighting !== 'probabilities';

export const dividesBySum = (weighting: Weighting): boolean =>
  weighting === 'softmax' || weighting === 'settled' || weighting === 'features';

/** Whether its values are whole squares of weights, rather than V to be transposed. */
export const takesPlainValues = (weighting: Weighting): boolean =>
  weighting === 'recompute' || weighting === 'gradient';

export const COMMANDS = {
  setup: {
    ...HEADER,
    signature: uint(32, 'The hardware that this program is for; inverted if it uses `hadamard`'),
    workLines: uint(ADDRESS_BITS, 'Lines of work memory that may be written'),
    normWidth: uint(16, 'Values in a normalised row'),
    normEpsilon: uint(52, 'normWidth^2 * eps, in squared wide units'),
    normCentres: flag('The norm subtracts the mean'),
  },
  repeat: {
    ...HEADER,
    role: ROLE,
    body: uint(16, 'Following commands that run once for each tile of that role'),
  },
  product: {
    ...PIPELINE,
    sourceColumn: uint(COLUMN_BITS, 'First column read from the block buffer'),
    weights: uint(ADDRESS_BITS, 'A stream of squares, in the weights'),
    depth: uint(COLUMN_BITS, 'Blocks summed; block k is in engine k mod engines'),
    activate: flag('Apply the activation function'),
    period: uint(COLUMN_BITS, 'Columns after which a rotation starts again at wideSource'),
  },
  map: {
    ...PIPELINE,
    load: choice(['none', 'wide', 'blocks'], 'Read the work memory, in this form'),
    rowValue: choice(['none', 'logSum', 'minusLogSum', 'minusSum'], 'Add this to every lane'),
    normalise: flag('Apply a norm, from the moments gathered last'),
    shareExponent: flag('Give a row one exponent, from the peak gathered last'),
  },
  attend: {
    ...HEADER,
    weighting: choice(Object.keys(WEIGHTINGS) as Weighting[], 'How keys are weighed'),
    heads: uint(COLUMN_BITS, 'Heads in each engine'),
    headBlocks: uint(COLUMN_BITS, 'Columns in a head'),
    group: uint(COLUMN_BITS, 'Heads that share K and V'),
    firstList: uint(COLUMN_BITS, "The first head's list of spans"),
    listEachHead: flag('Each further head takes the next list'),
    queryColumn: uint(COLUMN_BITS, 'First column of Q in the block buffer; second queries follow'),
    keys: uint(ADDRESS_BITS, 'K, in the work memory'),
    secondKeys: uint(ADDRESS_BITS, 'The keys of the second scores'),
    values: uint(ADDRESS_BITS, 'V, in the work memory'),
    stride: uint(ADDRESS_BITS, 'Lines between the columns of those three, and from L to D'),
    byKey: flag('L and D belong to the keys, and come from memory with their sign'),
    statistics: uint(ADDRESS_BITS, 'Where they are, as scalars'),
    result: choice(['blocks', 'wide', 'sum', 'memory'], 'Where it goes; sum adds to wide'),
    resultColumn: uint(COLUMN_BITS, 'Its first column in a buffer'),
    address: uint(ADDRESS_BITS, 'Its place in the work memory'),
    resultStride: uint(ADDRESS_BITS, 'Lines between its columns there'),
  },
  halt: HEADER,
} as const satisfies Record<Exclude<(typeof OPCODES)[number], 'invalid'>, Layout>;

export type Opcode = keyof typeof COMMANDS;
export type CommandOf<Name extends Opcode> = Values<(typeof COMMANDS)[Name]> & { opcode: Name };
export type Command = { [Name in Opcode]: CommandOf<Name> }[Opcode];
export type PipelineCommand = CommandOf<'product'> | CommandOf<'map'>;
export type WorkCommand = PipelineCommand | CommandOf<'attend'>;

/** A command ends in a check word, which makes the exclusive or of all its words zero. */
export const CHECK_BITS = 16;

const LONGEST_BITS = Math.max(...Object.values(COMMANDS).map(layoutBits));
export const COMMAND_RECORDS = Math.ceil((LONGEST_BITS + CHECK_BITS) / (8 * RECORD_BYTES));
export const COMMAND_BYTES = COMMAND_RECORDS * RECORD_BYTES;

const wordsOf = (slot: Uint8Array): Uint16Array =>
  new Uint16Array(slot.buffer, slot.byteOffset, slot.length / Uint16Array.BYTES_PER_ELEMENT);

const parityOf = (slot: Uint8Array): number => wordsOf(slot).reduce((all, word) => all ^ word);

export function encodeProgram(commands: readonly Command[]): Uint8Array {
  const bytes = new Uint8Array(commands.length * COMMAND_BYTES);
  commands.forEach((command, index) => {
    const slot = bytes.subarray(index * COMMAND_BYTES, (index + 1) * COMMAND_BYTES);
    encode<Layout>(COMMANDS[command.opcode], command, slot);
    wordsOf(slot).fill(parityOf(slot), -1);
  });
  return bytes;
}

export function decodeProgram(bytes: Uint8Array): Command[] {
  return Array.from({ length: bytes.length / COMMAND_BYTES }, (_, index) => {
    const slot = bytes.subarray(index * COMMAND_BYTES, (index + 1) * COMMAND_BYTES);
    const { opcode } = decode(HEADER, slot);
    if (opcode === undefined || opcode === 'invalid' || parityOf(slot) !== 0) {
      throw new RangeError(`command ${index} is corrupt`);
    }
    return decode<Layout>(COMMANDS[opcode], slot) as Command;
  });
}

/** One line of a listing. Fields that are zero, off or none are left out. */
export function disassemble({ opcode, ...fields }: Command): string {
  const shown = Object.entries(fields)
    .filter(([, value]) => value && value !== 'none')
    .map(([name, value]) => (value === true ? name : `${name}=${value}`));
  return [opcode, ...shown].join(' ');
}

/** The command as it would be with only one of its heads. */
export function headOf(command: CommandOf<'attend'>, head: number): CommandOf<'attend'> {
  const column = head * command.headBlocks;
  const keyOffset = Math.floor(head / command.group) * command.headBlocks * command.stride;
  return {
    ...command,
    firstList: command.firstList + (command.listEachHead ? head : 0),
    queryColumn: command.queryColumn + column,
    keys: command.keys + keyOffset,
    values: command.values + keyOffset,
    resultColumn: command.resultColumn + column,
    address: command.address + column * command.resultStride,
  };
}

/** A command as it runs: where it is in the program, and on which tile. */
export interface Step {
  readonly index: number;
  readonly tile: number;
  readonly command: WorkCommand;
}

/** Unrolls the `repeat`s of a program. */
export function* stepsOf(commands: readonly Command[], tiles: readonly Tile[]): Generator<Step> {
  for (const [start, loop] of commands.entries()) {
    if (loop.opcode !== 'repeat') continue;
    for (const [tile, { role }] of tiles.entries()) {
      for (let index = start + 1; role === loop.role && index <= start + loop.body; index++) {
        yield { index, tile, command: commands[index] as WorkCommand };
      }
    }
  }
}
