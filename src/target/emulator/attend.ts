/** The `attend` command: for each square of keys, their weights, then the sum of their values. */
import { blankCommand, type CommandOf, headOf } from '../isa/commands.js';
import { squareLines } from '../isa/memory.js';
import type { Weighting } from '../isa/micro-ops.js';
import { type Span, squaresOf } from '../isa/schedule.js';
import { alignTerm, leaveAccumulator, roundShift, saturate, scale } from '../numerics/fixed.js';
import { emptySoftmaxRow, softmaxFactor } from '../numerics/softmax.js';
import type { Context, Sink } from './context.js';
import type { Engine } from './engine.js';
import { openSink } from './epilogue.js';
import { multiply } from './gemm.js';
import { type KeyWeights, Square } from './weighing.js';

// The emulator reads the weightings for itself, and so checks the table that the hardware takes.
const hasContext = (weighting: Weighting): boolean =>
  weighting !== 'maximum' && weighting !== 'probabilities';

const dividesBySum = (weighting: Weighting): boolean =>
  weighting === 'softmax' || weighting === 'settled' || weighting === 'features';

const takesPlainValues = (weighting: Weighting): boolean =>
  weighting === 'recompute' || weighting === 'gradient';

const NO_EPILOGUE = blankCommand('map');

/** Transposes the mantissas of each square, and gives it exponents of zero. */
function transpose(squares: Int8Array, rows: number): Int8Array {
  const turned = new Int8Array(squares.length);
  for (let start = rows; start < squares.length; start += squareLines(rows) * rows) {
    for (let line = 0; line < rows; line++) {
      for (let lane = 0; lane < rows; lane++) {
        turned[start + lane * rows + line] = squares[start + line * rows + lane];
      }
    }
  }
  return turned;
}

/** Takes the exponents out of some squares, and leaves zeros. */
function takeExponents(squares: Int8Array, rows: number): Int8Array {
  const bytes = squareLines(rows) * rows;
  const exponents = new Int8Array((squares.length / bytes) * rows);
  for (let start = 0, to = 0; start < squares.length; start += bytes, to += rows) {
    exponents.set(squares.subarray(start, start + rows), to);
    squares.fill(0, start, start + rows);
  }
  return exponents;
}

function sinkOf(context: Context, command: CommandOf<'attend'>, offset = 0): Sink {
  const { result, resultColumn } = command;
  return openSink(context, {
    ...NO_EPILOGUE,
    toWide: result === 'wide' || result === 'sum',
    wideColumn: resultColumn,
    toBlocks: result === 'blocks',
    blockColumn: resultColumn,
    store: result === 'memory' ? 'wide' : 'none',
    address: command.address + offset,
    stride: command.resultStride,
  });
}

/** One head of one engine, for the queries of a tile. */
class Head {
  private readonly engine: Engine;
  private readonly width: number;
  private readonly sink: Sink;
  /** [tokens][width], in accumulator units. */
  private readonly sums: Float64Array;

  constructor(
    private readonly context: Context,
    private readonly command: CommandOf<'attend'>,
    private readonly engineIndex: number,
  ) {
    this.engine = context.engines[engineIndex];
    this.width = command.headBlocks * context.design.rows;
    this.sink = sinkOf(context, command);
    this.sums = new Float64Array(context.tile.tokens * this.width);
  }

  visit(span: Span): void {
    const { context, command } = this;
    const { weighting } = command;
    const end = span.firstQuery + span.queries;
    if (span.first) for (let token = span.firstQuery; token < end; token++) this.open(token);
    for (let index = 0; index < squaresOf(span, context.design.rows); index++) {
      const square = new Square(context, this.engine, command, span, index);
      if (weighting === 'probabilities') this.store(span, index, square.probabilities());
      else if (hasContext(weighting)) this.addValues(span, square, square.weigh());
      else square.weigh();
    }
    if (!span.last || !hasContext(weighting)) return;
    for (let token = span.firstQuery; token < end; token++) this.close(token);
  }

  private open(token: number): void {
    const { weighting } = this.command;
    const { softmaxRows } = this.engine;
    if (weighting === 'settled') softmaxRows[token].sum = 0;
    else if (weighting === 'maximum' || dividesBySum(weighting))
      softmaxRows[token] = emptySoftmaxRow();
    this.sums.fill(0, token * this.width, (token + 1) * this.width);
  }

  private store(
    { firstQuery, queries, outputOffset }: Span,
    square: number,
    wide: Int32Array,
  ): void {
    const { rows } = this.context.design;
    const sink = sinkOf(this.context, this.command, outputOffset);
    for (let query = 0; query < queries; query++) {
      const row = wide.subarray(query * rows, (query + 1) * rows);
      sink(this.engineIndex, square, firstQuery + query, row);
    }
  }

  private addValues({ firstQuery, queries }: Span, square: Square, weights: KeyWeights): void {
    const { command, sums, width } = this;
    const { design, overflow } = this.context;
    const { rows, fractionBits } = design;
    const { headBlocks } = command;
    const values = takesPlainValues(command.weighting)
      ? square.read(command.values, rows)
      : transpose(square.read(command.values), rows);
    const valueExponents = takeExponents(values, rows);

    // With these exponents, the wide values that come out are the plain dot products.
    const exponents = new Int8Array(queries).fill(-fractionBits);
    const blocks = { mantissas: weights.mantissas, exponents, depth: 1, tokens: queries };
    const dots = multiply(blocks, values, headBlocks, rows, fractionBits, overflow);
    for (const [query, { exponent, rescale }] of weights.scales.entries()) {
      for (let block = 0; block < headBlocks; block++) {
        const from = (block * queries + query) * rows;
        const to = (firstQuery + query) * width + block * rows;
        for (let lane = 0; lane < rows; lane++) {
          const both = exponent + valueExponents[block * rows + lane];
          const term = alignTerm(dots[from + lane], both, fractionBits, overflow);
          sums[to + lane] =
            (rescale === 0 ? sums[to + lane] : roundShift(sums[to + lane], rescale)) + term;
        }
      }
    }
  }

  private close(token: number): void {
    const { command, engine } = this;
    const { design, overflow } = this.context;
    const { rows, fractionBits } = design;
    const factor = dividesBySum(command.weighting)
      ? softmaxFactor(engine.softmaxRows[token], fractionBits)
      : { mantissa: 1, shift: 0 };
    const wide = new Int32Array(rows);
    for (let block = 0; block < command.headBlocks; block++) {
      const earlier = command.result === 'sum' && engine.wide(command.resultColumn + block, token);
      for (let lane = 0; lane < rows; lane++) {
        const sum = leaveAccumulator(this.sums[token * this.width + block * rows + lane], overflow);
        wide[lane] = scale(
          earlier ? saturate(sum + earlier[lane], overflow) : sum,
          factor,
          overflow,
        );
      }
      this.sink(this.engineIndex, block, token, wide);
    }
  }
}

export function runAttend(context: Context, command: CommandOf<'attend'>): void {
  for (const engine of context.engines.keys()) {
    for (let index = 0; index < command.heads; index++) {
      const alone = headOf(command, index);
      const head = new Head(context, alone, engine);
      for (const span of context.tile.lists[alone.firstList]) head.visit(span);
    }
  }
}
