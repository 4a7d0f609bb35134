import { describe, expect, test } from 'vitest';
import { modelMachine } from '../../../src/analysis/sim/golden.js';
import { solve } from '../../../src/runtime/problem.js';
import { decodeSchedule, type Tile } from '../../../src/target/isa/schedule.js';
import { tensorFile } from '../../support/hosts.js';
import { FORMS } from './form-cases.js';
import { board } from './models.js';

/** Masks may be stored in any order. */
const plain = (tiles: readonly Tile[]) =>
  tiles.map((tile) => ({
    ...tile,
    lists: tile.lists.map((spans) =>
      spans.map((span) => (span.masked ? { ...span, operands: 0 } : span)),
    ),
  }));

describe.each(FORMS)('for %s', (_, model, tensors) => {
  // A host that visited hidden pages, or gave each sequence a launch, would give the same bits.
  test("the hosts give the model's bits, by attnforge's own schedules", async () => {
    await board.expectInputs(model, tensors);
    const path = tensorFile('in.npz', tensors);
    const problem = await board.problemOf(model, { kind: 'tensors', path });
    const want: (readonly Tile[])[] = [];
    solve(problem, modelMachine(problem, ({ tiles }) => want.push(tiles)).machine);
    const got = (await board.script('print_schedules.py', path)).map((line) => {
      const [tiles, hex] = line.split(' ');
      return decodeSchedule(Buffer.from(hex, 'hex'), Number(tiles), problem.design.tokenTile);
    });
    expect(got.map(plain)).toMatchObject(want.filter(({ length }) => length > 0).map(plain));
  });
});
