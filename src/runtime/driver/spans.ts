/** Cuts what a tile's queries see into spans, so that hidden pages of keys cost nothing. */
import type { Design } from '../../target/design/design.js';
import { MASK_QUERIES, maskLines, type Span, squaresOf } from '../../target/isa/schedule.js';
import type { HeadMask } from './visibility.js';

/** Some of one sequence's queries in a tile. */
export interface Queries {
  /** Counted within the sequence, and within the tile. */
  readonly first: number;
  readonly firstInTile: number;
  readonly count: number;
  /** The sequence's keys, and the square of memory where they start. */
  readonly keys: number;
  readonly firstSquare: number;
  /** Lines between the columns of probabilities, if those are stored. */
  readonly outputStride: number;
}

/** The masks of a launch. Each engine has its own at one address, and equal ones are kept once. */
export class MaskTable {
  private readonly addresses = new Map<string, number>();
  private readonly masks: Int8Array[][];
  private end: number;

  constructor(
    private readonly design: Design,
    readonly address: number,
  ) {
    this.masks = Array.from({ length: design.engines }, () => []);
    this.end = address;
  }

  add(masks: readonly Int8Array[]): number {
    const key = Buffer.concat(masks.map(({ buffer }) => new Uint8Array(buffer))).toString('latin1');
    if (!this.addresses.has(key)) {
      this.addresses.set(key, this.end);
      for (const [engine, mask] of masks.entries()) this.masks[engine].push(mask);
      this.end += masks[0].length / this.design.rows;
    }
    return this.addresses.get(key) as number;
  }

  /** One for each engine. */
  get contents(): Int8Array[] {
    return this.masks.map((masks) => {
      const bytes = new Int8Array((this.end - this.address) * this.design.rows);
      let next = 0;
      for (const mask of masks) {
        bytes.set(mask, next);
        next += mask.length;
      }
      return bytes;
    });
  }
}

function wholePage(design: Design, queries: Queries, page: number): Span {
  const { panelSquares, pageKeys } = design.geometry;
  const square = page * panelSquares;
  return {
    firstQuery: queries.firstInTile,
    queries: queries.count,
    keySquare: queries.firstSquare + square,
    keys: Math.min(pageKeys, queries.keys - page * pageKeys),
    first: page === 0,
    last: (page + 1) * pageKeys >= queries.keys,
    masked: false,
    operands: 0,
    outputOffset: square * queries.outputStride,
  };
}

export function denseSpans(design: Design, queries: Queries): Span[] {
  const pages = Math.max(1, Math.ceil(queries.keys / design.geometry.pageKeys));
  return Array.from({ length: pages }, (_, page) => wholePage(design, queries, page));
}

function maskBits(rows: number, head: HeadMask, query: number, key: number, span: Span): Int8Array {
  const lines = maskLines(span.queries);
  const bits = new Int8Array(squaresOf(span, rows) * lines * rows);
  for (let q = 0; q < span.queries; q++) {
    for (let k = 0; k < span.keys; k++) {
      const line = Math.floor(k / rows) * lines + Math.floor(q / MASK_QUERIES);
      bits[line * rows + (k % rows)] |=
        head.count(query + q, key + k, key + k + 1) << (q % MASK_QUERIES);
    }
  }
  return bits;
}

/** The runs of equal entries, other than runs of zeros. */
function* runsOf(kinds: Uint8Array): Generator<{ start: number; count: number; kind: number }> {
  for (let start = 0, end = 0; start < kinds.length; start = end) {
    while (kinds[end] === kinds[start]) end++;
    if (kinds[start] !== 0) yield { start, count: end - start, kind: kinds[start] };
  }
}

const [SEES, FIRST, LAST] = [1, 2, 4];

/**
 * `heads` has a mask for each engine. The engines run in step, so they visit what any of them sees.
 * A span ends where queries begin or end their keys, since it opens and closes all its sums at once.
 */
export function maskedSpans(
  design: Design,
  queries: Queries,
  heads: readonly HeadMask[],
  table: MaskTable,
): Span[] {
  const { first, count } = queries;
  const { pageKeys } = design.geometry;
  const distinct = [...new Set(heads)];
  const keysEnd = (query: number): number => Math.max(...distinct.map(({ to }) => to[query]));

  const pages = new Map<number, Uint8Array>();
  const kindsIn = (page: number): Uint8Array =>
    pages.get(page) ?? (pages.set(page, new Uint8Array(count)).get(page) as Uint8Array);
  const blind = new Uint8Array(count);
  for (let query = 0; query < count; query++) {
    let [earliest, latest] = [Number.POSITIVE_INFINITY, -1];
    for (const [start, end] of distinct.flatMap((head) => head.runs(first + query))) {
      const [from, to] = [Math.floor(start / pageKeys), Math.floor((end - 1) / pageKeys)];
      for (let page = from; page <= to; page++) kindsIn(page)[query] = SEES;
      [earliest, latest] = [Math.min(earliest, from), Math.max(latest, to)];
    }
    if (latest < 0) {
      blind[query] = SEES | FIRST | LAST;
      continue;
    }
    kindsIn(earliest)[query] |= FIRST;
    kindsIn(latest)[query] |= LAST;
  }

  function* spansOf(kinds: Uint8Array, page: number): Generator<Span> {
    const key = page * pageKeys;
    for (const { start, count: length, kind } of runsOf(kinds)) {
      const query = first + start;
      const keys = kinds === blind ? 0 : Math.min(pageKeys, keysEnd(query + length - 1) - key);
      const span = {
        ...wholePage(design, queries, page),
        firstQuery: queries.firstInTile + start,
        queries: length,
        keys,
        first: (kind & FIRST) !== 0,
        last: (kind & LAST) !== 0,
      };
      const hidesSome = (head: HeadMask): boolean =>
        kinds.subarray(0, length).some((_, q) => head.count(query + q, key, key + keys) < keys);
      if (distinct.some(hidesSome)) {
        const masks = heads.map((head) => maskBits(design.rows, head, query, key, span));
        yield { ...span, masked: true, operands: table.add(masks) };
      } else {
        yield span;
      }
    }
  }
  const inOrder = [...pages].sort(([a], [b]) => a - b);
  return [...spansOf(blind, 0), ...inOrder.flatMap(([page, kinds]) => [...spansOf(kinds, page)])];
}
