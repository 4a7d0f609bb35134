/**
 * How a product's weights lie in memory: one stream of squares, in the order that the array takes
 * them. A stack of squares has its lines of exponents first, so that the mantissas stay aligned.
 */
import { LineMemory } from './memory.js';

export interface WeightFormat {
  /** Mantissas are MXFP4 codes, two in a byte with the first one low. */
  readonly fp4: boolean;
  /** Squares in a stack, which is also the lines that the array's loader takes in one cycle. */
  readonly stack: number;
}

/** Columns that the array's loader takes in one cycle. */
export const loaderLanes = ({ fp4, stack }: WeightFormat): number => (fp4 ? 2 : 1) * stack;

export const mantissaLines = ({ fp4 }: WeightFormat, rows: number): number => rows / (fp4 ? 2 : 1);

/** The squares of one product. */
export class WeightStream {
  constructor(
    private readonly design: { readonly rows: number; readonly weightFormat: WeightFormat },
    private readonly panelSquares: number,
    readonly columns: number,
    readonly depth: number,
  ) {}

  get lines(): number {
    const { rows, weightFormat } = this.design;
    const squares = this.columns * this.depth;
    const exponents = Math.ceil(squares / weightFormat.stack) * weightFormat.stack;
    return exponents + squares * mantissaLines(weightFormat, rows);
  }

  /** A square's lines, from the start of the stream, and whether it is the first of its stack. */
  locate(column: number, block: number): { exponents: number; mantissas: number; leads: boolean } {
    const { rows, weightFormat } = this.design;
    const { stack } = weightFormat;
    const part = column % this.panelSquares;
    const parts = Math.min(this.panelSquares, this.columns - (column - part));
    const index = (column - part) * this.depth + block * parts + part;
    const level = index % stack;
    const lines = mantissaLines(weightFormat, rows);
    const start = (index - level) * (lines + 1);
    return {
      exponents: start + level,
      mantissas: start + stack + level * lines,
      leads: level === 0,
    };
  }
}

/** An engine's weights. Each tensor has its own array, since the whole may be too large for one. */
export class WeightImage {
  private readonly addresses: number[] = [];
  readonly segments: LineMemory[] = [];
  private end = 0;

  constructor(private readonly rows: number) {}

  append(lines: number): LineMemory {
    const segment = new LineMemory(lines, this.rows);
    this.addresses.push(this.end);
    this.segments.push(segment);
    this.end += lines;
    return segment;
  }

  /** The segment that has a line, and that line's address within it. */
  find(address: number): [LineMemory, number] {
    const index = this.addresses.findLastIndex((start) => start <= address);
    return [this.segments[index], address - this.addresses[index]];
  }
}
