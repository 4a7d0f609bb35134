/**
 * Shares a batch out into launches. One launch is either a tile of whole sequences, side by side
 * with no padding, or one sequence that is longer than a tile. Masked tokens take no place at all.
 */
import type { WorkLayout } from '../../compiler/work-layout.js';
import type { LogitRows, Outline } from '../../ir/sequence.js';
import { hidesKeys, masksByHead } from '../../ir/shape.js';
import { InputError } from '../../support/errors.js';
import { type Design, summaryRows } from '../../target/design/design.js';
import { WIDE_LINES } from '../../target/isa/memory.js';
import { LIST, type Span, squaresOf, type Tile } from '../../target/isa/schedule.js';
import { denseSpans, MaskTable, maskedSpans, type Queries } from './spans.js';
import { type HeadMask, type Visibility, visibilityOf } from './visibility.js';

/** A sequence's place in a launch. */
export interface Member extends Visibility {
  /** Its index in the batch. Launches take the sequences in order. */
  readonly sequence: number;
  readonly firstToken: number;
  readonly firstSquare: number;
}

export interface LaunchPlan {
  readonly members: readonly Member[];
  readonly tiles: readonly Tile[];
  readonly masks: MaskTable;
}

interface Size {
  readonly tokens: number;
  readonly squares: number;
}

function fillInOrder(sizes: readonly Size[], room: Size): number[][] {
  const groups: number[][] = [];
  let [tokens, squares] = [Number.POSITIVE_INFINITY, 0];
  for (const [sequence, size] of sizes.entries()) {
    if (tokens + size.tokens > room.tokens || squares + size.squares > room.squares) {
      groups.push([]);
      [tokens, squares] = [0, 0];
    }
    groups[groups.length - 1].push(sequence);
    tokens += size.tokens;
    squares += size.squares;
  }
  return groups;
}

/** The fewest groups, as even as they can be: a nearly empty tile would wait for its weights. */
function groupEvenly(sizes: readonly Size[], room: Size): number[][] {
  const fewest = fillInOrder(sizes, room).length;
  let [tooSmall, enough] = [0, room.tokens];
  while (enough - tooSmall > 1) {
    const tokens = (tooSmall + enough) >> 1;
    if (fillInOrder(sizes, { ...room, tokens }).length > fewest) tooSmall = tokens;
    else enough = tokens;
  }
  return fillInOrder(sizes, { ...room, tokens: enough });
}

/** Cuts some rows into even tiles, at whole squares. */
export function cutIntoTiles(
  { rows, tokenTile }: Design,
  length: number,
): { first: number; count: number }[] {
  if (length <= tokenTile) return length > 0 ? [{ first: 0, count: length }] : [];
  const tiles = Math.ceil(length / (tokenTile - (tokenTile % rows)));
  const squares = Math.ceil(length / rows);
  const start = (tile: number): number =>
    Math.min(length, Math.floor((tile * squares) / tiles) * rows);
  return Array.from({ length: tiles }, (_, tile) => ({
    first: start(tile),
    count: start(tile + 1) - start(tile),
  }));
}

/** Lines from the start of `e` or `f` to the tile of ranks that starts with this one. */
export const mixerOffset = ({ mixers }: WorkLayout, rank: number): number =>
  rank * mixers.keys.columns * WIDE_LINES;

/** The queries of one sequence in one tile, and what each of the model's heads lets them see. */
type Part = Queries & { readonly heads?: readonly HeadMask[] };

class LaunchPlanner {
  readonly masks: MaskTable;
  private readonly denseLists = new Map<string, Span[]>();

  constructor(
    private readonly design: Design,
    private readonly work: WorkLayout,
    private readonly members: readonly Member[],
  ) {
    this.masks = new MaskTable(design, work.lines);
  }

  tokenTiles(): Tile[] {
    const { shape } = this.design;
    const partOf = (member: Member, first: number, count: number): Part => ({
      first,
      firstInTile: member.firstToken,
      count,
      keys: shape.attention.form === 'softmax' ? member.keys.length : summaryRows(shape),
      firstSquare: member.firstSquare,
      outputStride: this.work.attentions[0]?.[0].stride ?? 0,
      heads: hidesKeys(shape.attention) ? member.heads : undefined,
    });
    const members = this.members.filter(({ queries }) => queries.length > 0);
    if (members.length > 1) {
      const parts = members.map((member) => partOf(member, 0, member.queries.length));
      return [this.tile('tokens', 0, 0, parts)];
    }
    return members.flatMap((member) => {
      const cached = shape.core ? 0 : member.keys.length - member.queries.length;
      return cutIntoTiles(this.design, member.queries.length).map(({ first, count }) =>
        this.tile('tokens', first, cached + first, [partOf(member, first, count)]),
      );
    });
  }

  summaryTiles(): Tile[] {
    const { design, work } = this;
    const { core, attention } = design.shape;
    const [member] = this.members;
    if (member.queries.length === 0) return [];
    const backward = core?.backward ?? false;
    const length = backward ? member.keys.length : summaryRows(design.shape);
    const keys = (backward ? member.queries : member.keys).length;
    const turned = new Map(
      [...new Set(member.heads)].map((head) => [head, backward && head.transposed()]),
    );
    const heads = hidesKeys(attention)
      ? member.heads.map((head) => turned.get(head) as HeadMask)
      : undefined;

    return cutIntoTiles(design, length).map(({ first, count }) => {
      const part = { first, firstInTile: 0, count, keys, firstSquare: 0, outputStride: 0, heads };
      const tile = this.tile('summary', first, first, [part]);
      if (attention.form !== 'low-rank') return tile;
      const withWeights = (span: Span): Span => ({
        ...span,
        operands: mixerOffset(work, first) + span.keySquare * count * WIDE_LINES,
      });
      return { ...tile, lists: [tile.lists[0].map(withWeights)] };
    });
  }

  logitTiles(tokenTiles: readonly Tile[], logits: LogitRows): Tile[] {
    if (!this.design.shape.tokenLabels) return [];
    const wanted = logits === 'all' ? tokenTiles : this.lastTokens();
    return wanted.map(({ firstToken, tokens }) => {
      const endsSquare = new Array(tokens).fill(false);
      return { role: 'logits', tokens, firstToken, firstSlot: 0, endsSquare, lists: [] };
    });
  }

  /**
   * The tiles that take each sequence's last token through the head. A short sequence joins the
   * tile before it, since its other tokens cost less than loading the head's weights again.
   */
  private lastTokens(): Pick<Tile, 'firstToken' | 'tokens'>[] {
    const runs: { firstToken: number; tokens: number }[] = [];
    for (const { firstToken, queries } of this.members) {
      const run = runs.at(-1);
      if (run && queries.length <= this.design.cols) run.tokens += queries.length;
      else if (queries.length > 0)
        runs.push({ firstToken: firstToken + queries.length - 1, tokens: 1 });
    }
    return runs;
  }

  private tile(role: Tile['role'], firstToken: number, firstSlot: number, parts: Part[]): Tile {
    const { rows, shape, geometry } = this.design;
    const endsSquare = parts.flatMap(({ count }) =>
      Array.from(
        { length: count },
        (_, token) => (firstSlot + token + 1) % rows === 0 || token + 1 === count,
      ),
    );
    const places = masksByHead(shape.attention) ? geometry.queryHeads.local : 1;
    const alike = parts.every(({ heads = [] }) => new Set(heads).size <= 1);
    const firstList = this.list(parts, 0);
    const lists = Array.from({ length: places }, (_, place) =>
      alike || place === 0 ? firstList : this.list(parts, place),
    );
    return { role, tokens: endsSquare.length, firstToken, firstSlot, endsSquare, lists };
  }

  /** The spans for the heads that run together: each engine's head number `place`. */
  private list(parts: readonly Part[], place: number): Span[] {
    const { design } = this;
    if (!parts[0].heads) {
      const key = parts.map(({ count, keys }) => `${count} ${keys}`).join();
      const spans = this.denseLists.get(key) ?? parts.flatMap((part) => denseSpans(design, part));
      this.denseLists.set(key, spans);
      return spans;
    }
    const dealt = Array.from({ length: design.engines }, (_, engine) =>
      design.geometry.queryHeads.headOf(engine, place),
    );
    // An engine with no head here borrows another's mask, so that it makes no more keys visible.
    const heads = dealt.map((head) => (head < 0 ? Math.max(0, ...dealt) : head));
    const spans = parts.flatMap((part) => {
      const masks = heads.map((head) => (part.heads as HeadMask[])[head]);
      return maskedSpans(design, part, masks, this.masks);
    });
    if (spans.length < 2 ** LIST.spans.bits) return spans;
    throw new InputError(
      `hardware.tokenTile: ${design.tokenTile} gives a tile ${spans.length} spans, and a schedule ` +
        `allows ${2 ** LIST.spans.bits - 1}; lower it, or raise model.sparse.block`,
    );
  }
}

/** A sequence with a `past` must be alone in its batch. */
export function planLaunches(
  design: Design,
  work: WorkLayout,
  batch: readonly Outline[],
  logits: LogitRows = 'all',
): LaunchPlan[] {
  const { shape, rows, tokenTile } = design;
  const visibilities = batch.map((outline) => visibilityOf(shape, outline));
  const sizes = visibilities.map(({ queries, keys }) => ({
    tokens: queries.length,
    squares: queries.length > 0 ? squaresOf({ keys: keys.length }, rows) : 0,
  }));
  const groups =
    summaryRows(shape) > 0
      ? batch.map((_, sequence) => [sequence])
      : groupEvenly(sizes, { tokens: tokenTile, squares: work.keySquares });

  return groups.map((sequences) => {
    let [tokens, squares] = [0, 0];
    const members = sequences.map((sequence) => {
      const place = { sequence, firstToken: tokens, firstSquare: squares };
      tokens += sizes[sequence].tokens;
      squares += sizes[sequence].squares;
      return { ...visibilities[sequence], ...place };
    });
    const planner = new LaunchPlanner(design, work, members);
    const tokenTiles = planner.tokenTiles();
    const tiles = [
      ...tokenTiles,
      ...planner.summaryTiles(),
      ...planner.logitTiles(tokenTiles, logits),
    ];
    return { members, tiles, masks: planner.masks };
  });
}
