/** Where each value of a launch's results lies in the work memories. */
import type { Program } from '../../compiler/program.js';
import { fractionBitsOf } from '../../compiler/wide-range.js';
import type { Region, WorkLayout } from '../../compiler/work-layout.js';
import type { LogitRows, Sequence, SequenceResult } from '../../ir/sequence.js';
import type { Design } from '../../target/design/design.js';
import { headWidth, type Spread } from '../../target/design/geometry.js';
import { type LineMemory, WIDE_LINES } from '../../target/isa/memory.js';
import { NORMALISED_FRACTION_BITS } from '../../target/numerics/formats.js';
import { coreScales } from './core-scales.js';
import type { LaunchPlan, Member } from './launches.js';

/** A place counts wide values from the start of a work memory, with the engine above these bits. */
export const PLACE_BITS = 40;
const ENGINE_PLACES = 2 ** PLACE_BITS;
/** The place of a masked row or column, whose values are zero. */
const NOWHERE = -1;

/** One matrix of results. A value's place is its row's plus its column's. */
export interface Readout {
  readonly tensor: keyof SequenceResult;
  readonly sequence: number;
  readonly rows: Float64Array;
  readonly columns: Float64Array;
  /** What a wide value is worth, for each equal share of a row. */
  readonly units: readonly number[];
}

export function readOut({ rows, columns }: Readout, work: readonly LineMemory[]): Int32Array {
  const memories = work.map(({ bytes }) => new Int32Array(bytes.buffer));
  const values = new Int32Array(rows.length * columns.length);
  for (const [index, row] of rows.entries()) {
    for (let column = 0; row !== NOWHERE && column < columns.length; column++) {
      if (columns[column] === NOWHERE) continue;
      const place = row + columns[column];
      const engine = Math.floor(place / ENGINE_PLACES);
      values[index * columns.length + column] = memories[engine][place - engine * ENGINE_PLACES];
    }
  }
  return values;
}

/** For each position, the place of its rank among the unmasked ones. */
function placesOf(keep: Uint8Array, place: (rank: number) => number): Float64Array {
  let rank = 0;
  return Float64Array.from(keep, (kept) => (kept ? place(rank++) : NOWHERE));
}

class Locator {
  constructor(private readonly design: Design) {}

  place(engine: number, { address, stride }: Region, column: number, lane: number): number {
    const line = address + column * stride;
    return engine * ENGINE_PLACES + (line * this.design.rows) / WIDE_LINES + lane;
  }

  tokens(keep: Uint8Array, firstToken: number): Float64Array {
    return placesOf(keep, (rank) => (firstToken + rank) * this.design.rows);
  }

  columns(region: Region, spread: Spread, width: number): Float64Array {
    const places = new Float64Array(width);
    for (let engine = 0; engine < this.design.engines; engine++) {
      for (let column = 0; column < spread.columns; column++) {
        for (let lane = 0; lane < this.design.rows; lane++) {
          const index = spread.indexOf(engine, column, lane);
          if (index >= 0) places[index] = this.place(engine, region, column, lane);
        }
      }
    }
    return places;
  }

  /** Rows are [layers, heads, queries], and columns are keys. */
  attentions(
    regions: WorkLayout['attentions'],
    tokens: Float64Array,
    keyKeep: Uint8Array,
  ): Pick<Readout, 'rows' | 'columns'> {
    const { shape, engines, rows: width, geometry } = this.design;
    const rows = new Float64Array(shape.layers * shape.heads * tokens.length);
    for (const [layer, heads] of regions.entries()) {
      for (const [local, region] of heads.entries()) {
        for (let engine = 0; engine < engines; engine++) {
          const head = geometry.queryHeads.headOf(engine, local);
          const start = this.place(engine, region, 0, 0);
          const places = tokens.map((token) => (token === NOWHERE ? NOWHERE : start + token));
          if (head >= 0) rows.set(places, (layer * shape.heads + head) * tokens.length);
        }
      }
    }
    const relative = { ...regions[0][0], address: 0 };
    const keyPlace = (key: number): number =>
      this.place(0, relative, Math.floor(key / width), key % width);
    return { rows, columns: placesOf(keyKeep, keyPlace) };
  }
}

export function readoutsOf(
  design: Design,
  { work, graph }: Program,
  { members }: LaunchPlan,
  batch: readonly Sequence[],
  logits: LogitRows,
): Readout[] {
  const { shape, geometry } = design;
  const { hidden, tokenLogits } = graph.outputs;
  const locator = new Locator(design);
  const outputs = shape.core ? geometry.context : geometry.hidden;
  const hiddenColumns = locator.columns(work.output, outputs, shape.dim);
  const logitColumns = locator.columns(work.tokenLogits, geometry.labels, headWidth(shape));
  const unit = 2 ** -fractionBitsOf(design, hidden);

  return members.flatMap((member: Member) => {
    const { sequence, firstToken } = member;
    const { keep, keyKeep = keep } = batch[sequence];
    const rows = locator.tokens(keep, firstToken);
    const scales = shape.core && coreScales(design, batch[sequence], member);
    const unitsOf = (tensor: 'hidden' | `${'query' | 'key' | 'value'}Gradient`): number[] =>
      scales?.map((ofGroup) => unit * ofGroup[tensor]) ?? [unit];

    const readouts: Omit<Readout, 'sequence'>[] = [
      { tensor: 'hidden', rows, columns: hiddenColumns, units: unitsOf('hidden') },
    ];
    if (tokenLogits) {
      const last = Float64Array.of(rows.findLast((row) => row !== NOWHERE) ?? NOWHERE);
      readouts.push({
        tensor: 'tokenLogits',
        rows: logits === 'last' ? last : rows,
        columns: logitColumns,
        units: [2 ** -fractionBitsOf(design, tokenLogits)],
      });
    }
    if (shape.attention.threePass) {
      const places = locator.attentions(work.attentions, rows, keyKeep);
      readouts.push({ tensor: 'attentions', ...places, units: [2 ** -NORMALISED_FRACTION_BITS] });
    }
    for (const tensor of shape.core?.backward
      ? (['queryGradient', 'keyGradient', 'valueGradient'] as const)
      : []) {
      const ofKeys = tensor !== 'queryGradient';
      const [spread, heads] = ofKeys ? [geometry.values, shape.kvHeads] : [outputs, shape.heads];
      readouts.push({
        tensor,
        rows: ofKeys ? locator.tokens(keyKeep, 0) : rows,
        columns: locator.columns(work.backward[tensor], spread, heads * shape.headDim),
        units: unitsOf(tensor),
      });
    }
    return readouts.map((readout) => ({ ...readout, sequence }));
  });
}
