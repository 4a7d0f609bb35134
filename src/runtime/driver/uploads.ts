/** Rounds rows of real values into the forms that the engines read from their work memories. */
import { toWideChecked } from '../../compiler/wide-range.js';
import type { Region } from '../../compiler/work-layout.js';
import type { Design } from '../../target/design/design.js';
import type { Spread } from '../../target/design/geometry.js';
import { LineMemory, squareLines, WIDE_LINES } from '../../target/isa/memory.js';
import {
  narrowingShift,
  peakOf,
  quantiseWeights,
  quantiseWide,
} from '../../target/numerics/blocks.js';

/** Lines that the host writes before a launch: the same place in every engine's work memory. */
export interface Upload {
  readonly address: number;
  readonly contents: readonly Int8Array[];
}

export interface Row {
  readonly values: ArrayLike<number>;
  /** Names it, if a value does not fit. */
  describe(): string;
}

/** By slot. An empty slot is zeros. */
export type Rows = readonly (Row | undefined)[];

export class Uploads {
  readonly all: Upload[] = [];

  constructor(private readonly design: Design) {}

  wide(region: Region, spread: Spread, rows: Rows, fractionBits = this.design.fractionBits): void {
    this.eachColumn(region, rows.length * WIDE_LINES, (memory, engine, column) => {
      const indexes = this.lanesOf(spread, engine, column);
      for (const [slot, row] of rows.entries()) {
        this.round(row, indexes, fractionBits, memory.wide(slot * WIDE_LINES));
      }
    });
  }

  /** Each `sharing` columns have one exponent for a row, as the heads of V do. */
  blocks(region: Region, spread: Spread, rows: Rows, sharing = 1): void {
    const { fractionBits } = this.design;
    const width = this.design.rows;
    const wide = new Int32Array(sharing * width);
    this.eachColumn(region, this.squareLinesFor(rows), (memory, engine, column) => {
      const part = column % sharing;
      const all = this.lanesOf(spread, engine, column - part, sharing);
      for (const [slot, row] of rows.entries()) {
        this.round(row, all, fractionBits, wide);
        const shift = narrowingShift(peakOf(wide, 0, wide.length));
        const own = wide.subarray(part * width, (part + 1) * width);
        memory.setExponent(
          0,
          slot,
          quantiseWide(own, memory.mantissas(0, slot), fractionBits, shift),
        );
      }
    });
  }

  /** As weights for a sum over the rows. */
  transposed(region: Region, spread: Spread, rows: Rows): void {
    const width = this.design.rows;
    const values = new Float64Array(width);
    this.eachColumn(region, this.squareLinesFor(rows), (memory, engine, column) => {
      for (const [lane, index] of this.lanesOf(spread, engine, column).entries()) {
        for (let first = 0; first < rows.length; first += width) {
          for (let i = 0; i < width; i++) values[i] = rows[first + i]?.values[index] ?? 0;
          memory.setExponent(
            0,
            first + lane,
            quantiseWeights(values, memory.mantissas(0, first + lane)),
          );
        }
      }
    });
  }

  zeros(address: number, lines: number): void {
    const contents = new Int8Array(lines * this.design.rows);
    this.all.push({ address, contents: new Array(this.design.engines).fill(contents) });
  }

  private squareLinesFor({ length }: Rows): number {
    return Math.ceil(length / this.design.rows) * squareLines(this.design.rows);
  }

  private round(
    row: Row | undefined,
    indexes: Int32Array,
    fractionBits: number,
    to: Int32Array,
  ): void {
    for (let lane = 0; lane < indexes.length; lane++) {
      const index = indexes[lane];
      to[lane] =
        row && index >= 0 ? toWideChecked(row.values[index], fractionBits, row.describe) : 0;
    }
  }

  private lanesOf(spread: Spread, engine: number, first: number, columns = 1): Int32Array {
    const { rows } = this.design;
    return Int32Array.from({ length: columns * rows }, (_, lane) =>
      spread.indexOf(engine, first + Math.floor(lane / rows), lane % rows),
    );
  }

  private eachColumn(
    region: Region,
    lines: number,
    fill: (memory: LineMemory, engine: number, column: number) => void,
  ): void {
    const { engines, rows } = this.design;
    for (let column = 0; lines > 0 && column < region.columns; column++) {
      const contents = Array.from({ length: engines }, (_, engine) => {
        const memory = new LineMemory(lines, rows);
        fill(memory, engine, column);
        return memory.bytes;
      });
      this.all.push({ address: region.address + column * region.stride, contents });
    }
  }
}
