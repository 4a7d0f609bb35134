import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { modelMachine } from '../../../src/analysis/sim/golden.js';
import { solve } from '../../../src/runtime/problem.js';
import { decodeSchedule, type Tile } from '../../../src/target/isa/schedule.js';
import { scratchFolder } from '../../support/checkpoint-runs.js';
import { HOSTS, tensorFile } from '../../support/hosts.js';
import { FORMS } from './form-cases.js';
import { board, QUICK } from './models.js';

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

test('the hosts read tensors as numpy saves them, or say why not', async () => {
  const model = { kind: 'core', heads: 2, headDim: 3, tokens: 5 };
  const folder = scratchFolder();
  await board.compile(model);
  await board.script('save_variants.py', folder);
  const [plain, mixed, compressed] = ['plain', 'mixed', 'compressed'].map((name) =>
    join(folder, `${name}.npz`),
  );
  const { tensors } = await board.onModel(model, { kind: 'tensors', path: plain });
  for (const host of HOSTS) await board.expectTensors(host, [QUICK, '--input', mixed], tensors);
  await board.expectTensors('Python', [QUICK, '--input', compressed], tensors);
  expect((await board.run('C++', ['--input', compressed])).stderr).toContain('no compression');
  truncateSync(plain, 500);
  for (const host of HOSTS) {
    const { exitCode, stderr } = await board.run(host, ['--input', plain]);
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/plain.npz is (cut off|not a)/)]);
  }
});
