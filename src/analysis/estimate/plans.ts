/** What the RTL's planners make of a command, as far as timing and traffic depend on it. */
import type { Design } from '../../target/design/design.js';
import {
  type CommandOf,
  hasContext,
  type PipelineCommand,
  takesPlainValues,
} from '../../target/isa/commands.js';
import { NORM_LINES, scalarLines, squareLines, WIDE_LINES } from '../../target/isa/memory.js';
import { maskLines, type Span, squaresOf, type Tile } from '../../target/isa/schedule.js';
import { loaderLanes, mantissaLines, WeightStream } from '../../target/isa/weights.js';

/** Consecutive lines of memory. */
export interface Run {
  readonly address: number;
  readonly lines: number;
  /** It is part of a stream of weights that the loader takes in whole beats. */
  readonly inBeats?: boolean;
}

/** Lines that a job takes before its tokens, as its tokens, or along with them. */
export interface Operands extends Run {
  readonly taken: 'before' | 'as' | 'along';
}

export interface Job {
  readonly tokens: number;
  readonly fromResults: boolean;
  /** Which unit reports that it is done. */
  readonly endsIn: 'narrow' | 'hadamard' | 'softmax' | 'moments' | 'norm';
  readonly operands: readonly Operands[];
  readonly stores: readonly Run[];
  readonly blockColumn?: number;
}

/** Columns times depth squares, then a job for each column if the sums close. */
export interface Plan {
  readonly columns: number;
  readonly depth: number;
  readonly tokens: number;
  readonly closes: boolean;
  square(column: number, block: number): Run;
  /** The column of the block buffer that a block of the depth comes from. */
  source(block: number): number;
  job(column: number): Job;
}

/** A run of mantissas and a line of exponents for each square of a tile. */
function blockStores(tile: Tile, address: number, rows: number): Run[] {
  const runs: Run[] = [];
  let [slot, lines] = [tile.firstSlot, 0];
  for (const ends of tile.endsSquare) {
    lines++;
    if (!ends) continue;
    const square = address + Math.floor(slot / rows) * squareLines(rows);
    runs.push({ address: square + 1 + (slot % rows), lines }, { address: square, lines: 1 });
    [slot, lines] = [slot - (slot % rows) + rows, 0];
  }
  return runs;
}

const wideRun = (address: number, firstToken: number, tokens: number): Run => ({
  address: address + firstToken * WIDE_LINES,
  lines: tokens * WIDE_LINES,
});

export function pipelinePlan(design: Design, command: PipelineCommand, tile: Tile): Plan {
  const { rows, engines, weightFormat, geometry } = design;
  const { tokens, firstToken } = tile;
  const product = command.opcode === 'product' ? command : undefined;
  const map = command.opcode === 'map' ? command : undefined;
  const depth = product?.depth ?? 0;
  const operandLines = product ? WIDE_LINES : map?.normalise ? NORM_LINES : 0;
  const stream = new WeightStream(design, geometry.panelSquares, command.columns, depth);
  const inBeats = loaderLanes(weightFormat) > 1;
  const rounding = command.gather === 'hadamard' ? 'hadamard' : 'narrow';

  function storesOf(start: number): Run[] {
    if (command.store === 'blocks') return blockStores(tile, start, rows);
    if (command.store === 'wide') return [wideRun(start, firstToken, tokens)];
    return Array.from({ length: command.store === 'scalars' ? tokens : 0 }, (_, token) => ({
      address: start + Math.floor(scalarLines(firstToken + token, rows)),
      lines: 1,
    }));
  }

  function operandsOf(start: number, column: number): Operands[] {
    if (map?.load === 'wide') return [{ ...wideRun(start, firstToken, tokens), taken: 'as' }];
    if (map?.load === 'blocks') {
      const address = start + firstToken + firstToken / rows;
      return [{ address, lines: tokens + Math.ceil(tokens / rows), taken: 'as' }];
    }
    const address = command.operands + column * operandLines;
    return operandLines > 0 ? [{ address, lines: operandLines, taken: 'before' }] : [];
  }

  return {
    columns: command.columns,
    depth,
    tokens,
    closes: true,
    square(column: number, block: number): Run {
      const { exponents, mantissas, leads } = stream.locate(column, block);
      const first = leads ? exponents : mantissas;
      const lines = mantissas + mantissaLines(weightFormat, rows) - first;
      return { address: (product?.weights ?? 0) + first, lines, inBeats };
    },
    source: (block) => (product?.sourceColumn ?? 0) + Math.floor(block / engines),
    job(column: number): Job {
      const start = command.address + column * command.stride;
      const isLast = column === command.columns - 1;
      return {
        tokens,
        fromResults: product !== undefined,
        endsIn: command.gather !== 'moments' ? rounding : isLast ? 'norm' : 'moments',
        operands: operandsOf(start, column),
        stores: storesOf(start),
        blockColumn: command.toBlocks ? command.blockColumn + column : undefined,
      };
    },
  };
}

/** The stages of one span of one head. `half` of the probability buffer alternates between spans. */
export function attendPlans(
  { rows, geometry }: Design,
  command: CommandOf<'attend'>,
  tile: Tile,
  span: Span,
  half: number,
): { weighing: Plan[]; context?: Plan } {
  const { weighting, headBlocks, stride, byKey } = command;
  const probabilities = half * geometry.panelSquares;
  const squares = squaresOf(span, rows);
  const tokens = span.queries;
  const squareOf = (tensor: number, block: number, square: number, whole = false): Run => ({
    address: tensor + block * stride + (span.keySquare + square) * squareLines(rows),
    lines: 1 + (whole ? rows : Math.min(rows, span.keys - square * rows)),
  });
  const storeOf = (column: number, offset = 0): Run[] => [
    wideRun(
      command.address + offset + column * command.resultStride,
      tile.firstToken + span.firstQuery,
      tokens,
    ),
  ];

  type Reads = (square: number) => Operands[];
  const each =
    (address: number, lines: number, step: number, taken: Operands['taken']): Reads =>
    (square) => [{ address: address + square * step, lines, taken }];
  const nothing: Reads = () => [];
  const exponents = each(squareOf(command.values, 0, 0).address, 1, squareLines(rows), 'before');
  const mask = span.masked
    ? each(span.operands, maskLines(tokens), maskLines(tokens), 'along')
    : nothing;
  const statistic = (offset: number): Reads =>
    byKey
      ? each(
          command.statistics + offset + span.keySquare * WIDE_LINES,
          WIDE_LINES,
          WIDE_LINES,
          'before',
        )
      : nothing;

  /** With no keys, the stage has no product. */
  const stage = (
    keys: number | undefined,
    reads: Reads[],
    endsIn: Job['endsIn'],
    weighs = true,
  ): Plan => ({
    columns: squares,
    depth: keys === undefined ? 0 : headBlocks,
    tokens,
    closes: true,
    square: (square, block) => squareOf(keys ?? 0, block, square),
    source: (block) => command.queryColumn + (keys === command.keys ? 0 : headBlocks) + block,
    job: (square) => ({
      tokens,
      fromResults: keys !== undefined,
      endsIn,
      operands: reads.flatMap((read) => read(square)),
      stores: weighting === 'probabilities' ? storeOf(square, span.outputOffset) : [],
      blockColumn: weighs && hasContext(weighting) ? probabilities + square : undefined,
    }),
  });

  function weighingOf(): Plan[] {
    const { keys, secondKeys } = command;
    const weights = tokens * WIDE_LINES;
    switch (weighting) {
      case 'features':
        return [
          stage(keys, [], 'narrow', false),
          stage(undefined, [exponents, statistic(0)], 'softmax'),
        ];
      case 'mix':
        return [
          stage(
            undefined,
            [exponents, each(keys + span.operands, weights, weights, 'as')],
            'narrow',
          ),
        ];
      case 'gradient':
        return [
          stage(keys, [statistic(0), mask], 'narrow', false),
          stage(secondKeys, [statistic(stride)], 'narrow'),
        ];
      case 'probabilities':
      case 'recompute':
        return [stage(keys, [statistic(0), mask], 'narrow')];
      default:
        return [stage(keys, [exponents, mask], 'softmax')];
    }
  }

  const context: Plan = {
    columns: headBlocks,
    depth: squares,
    tokens,
    closes: span.last,
    square: (block, square) => squareOf(command.values, block, square, takesPlainValues(weighting)),
    source: (square) => probabilities + square,
    job: (block) => ({
      tokens,
      fromResults: true,
      endsIn: 'narrow',
      operands: [],
      stores: command.result === 'memory' ? storeOf(block) : [],
      blockColumn: command.result === 'blocks' ? command.resultColumn + block : undefined,
    }),
  };
  return { weighing: weighingOf(), context: hasContext(weighting) ? context : undefined };
}
