/** Gives each buffer its columns. Buffers that are never in use together share them. */
import type { Command } from '../../target/isa/commands.js';
import { type Buffer, Column, type DraftCommand } from '../lower/builder.js';

/** Something that needs `size` units of room from time `first` to time `last`. */
export interface Lifetime {
  readonly size: number;
  readonly first: number;
  readonly last: number;
}

/** Largest first, each at the lowest offset that is free for its whole life. */
export function pack<Item extends Lifetime>(items: readonly Item[]): Map<Item, number> {
  const placed: { item: Item; offset: number }[] = [];
  for (const item of items.toSorted((a, b) => b.size - a.size)) {
    const rivals = placed
      .filter(({ item: other }) => other.first <= item.last && item.first <= other.last)
      .sort((a, b) => a.offset - b.offset);
    let offset = 0;
    for (const rival of rivals) {
      if (rival.offset >= offset + item.size) break;
      offset = Math.max(offset, rival.offset + rival.item.size);
    }
    placed.push({ item, offset });
  }
  return new Map(placed.map(({ item, offset }) => [item, offset]));
}

type Columns = Record<Buffer['bank'], number>;

export interface Allocation {
  readonly commands: readonly Command[];
  /** What the program needs of each on-chip buffer. */
  readonly columns: Readonly<Columns>;
}

/** `reserved` columns at the start of each bank are the hardware's own. */
export function allocate(drafts: readonly DraftCommand[], reserved: Columns): Allocation {
  const lifetimes = new Map<
    Buffer,
    { buffer: Buffer; size: number; first: number; last: number }
  >();
  for (const [time, draft] of drafts.entries()) {
    for (const field of Object.values(draft)) {
      if (!(field instanceof Column)) continue;
      const { buffer } = field;
      const [first, last] = buffer.isResident
        ? [0, drafts.length]
        : [lifetimes.get(buffer)?.first ?? time, time];
      lifetimes.set(buffer, { buffer, size: buffer.columns, first, last });
    }
  }

  const starts = new Map<Buffer, number>();
  const columns = { ...reserved };
  for (const bank of ['blocks', 'wide'] as const) {
    const own = [...lifetimes.values()].filter(({ buffer }) => buffer.bank === bank);
    for (const [{ buffer }, offset] of pack(own)) {
      starts.set(buffer, reserved[bank] + offset);
      columns[bank] = Math.max(columns[bank], reserved[bank] + offset + buffer.columns);
    }
  }

  const commands = drafts.map((draft) => {
    const command: Record<string, unknown> = { ...draft };
    for (const [name, field] of Object.entries(draft)) {
      if (field instanceof Column) command[name] = (starts.get(field.buffer) ?? 0) + field.offset;
    }
    return command as Command;
  });
  return { commands, columns };
}
