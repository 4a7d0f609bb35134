import { describe, expect, it } from 'vitest';
import { outlineOf } from '../../src/analysis/estimate/estimate.js';
import { planProgram } from '../../src/compiler/program.js';
import type { SparseLayout } from '../../src/ir/sequence.js';
import { planLaunches } from '../../src/runtime/driver/launches.js';
import { onChipBytes } from '../../src/target/area/estimate.js';
import { designOf } from '../support/problems.js';

const hardware = { engines: 1, rows: 32, cols: 32 };
const CORE = { kind: 'core', heads: 1, headDim: 64 };

describe('from 512 to 65,536 tokens', () => {
  it.each([
    CORE,
    { ...CORE, causal: true, window: 128, sparse: { block: 64 } },
    { ...CORE, backward: true },
    { ...CORE, attention: 'linear' },
    { ...CORE, attention: 'low-rank', rank: 64 },
    { kind: 'attention', heads: 2, dim: 128 },
    { kind: 'block', heads: 2, dim: 128, layers: 2 },
  ])('%j needs no more on chip, no longer a program and no N x N matrix', async (model) => {
    const [short, long] = await Promise.all(
      [512, 65_536].map((tokens) => designOf({ model: { ...model, tokens }, hardware })),
    );
    expect(onChipBytes(long)).toBe(onChipBytes(short));
    const [small, large] = [short, long].map((design) => planProgram(design));
    expect(large.commands.length).toBe(small.commands.length);
    expect(large.work.lines).toBeLessThanOrEqual(128 * small.work.lines);
  });
});

describe('spans', () => {
  const [tokens, blocks] = [1024, 16];

  /** How many pairs are visited in each block of 64 x 64, in one loop. */
  async function visits(keys: object, role: string, layout?: SparseLayout): Promise<number[]> {
    const design = await designOf({
      model: { ...CORE, tokens, backward: true, ...keys },
      hardware,
    });
    const outline = { ...outlineOf(design.shape, tokens), layout };
    const [{ tiles }] = planLaunches(design, planProgram(design).work, [outline]);
    const counts = new Array(blocks * blocks).fill(0);
    for (const { firstToken, lists } of tiles.filter((tile) => tile.role === role)) {
      for (const span of lists[0]) {
        for (let pair = 0; pair < span.queries * span.keys; pair++) {
          const row = (firstToken + span.firstQuery + Math.floor(pair / span.keys)) >> 6;
          const column = (span.keySquare * hardware.rows + (pair % span.keys)) >> 6;
          counts[role === 'tokens' ? row * blocks + column : column * blocks + row]++;
        }
      }
    }
    return counts;
  }
  const grid = (sees: (query: number, key: number) => boolean) =>
    Array.from({ length: blocks * blocks }, (_, at) => sees(Math.floor(at / blocks), at % blocks));

  describe.each(['tokens', 'summary'])('of the %s loop', (role) => {
    it('cover each seen block once, and no hidden one', async () => {
      const seen = grid((query, key) => (3 * query + key * key) % 7 === 0);
      const layout = {
        queryBlocks: blocks,
        keyBlocks: blocks,
        grids: [Uint8Array.from(seen, Number)],
      };
      const counts = await visits({ sparse: { block: 64 } }, role, layout);
      expect(counts).toEqual(seen.map((sees) => (sees ? 64 * 64 : 0)));
    });

    it('skip the blocks outside a causal window', async () => {
      const counts = await visits({ causal: true, window: 128 }, role);
      expect(counts.map(Boolean)).toEqual(grid((query, key) => key <= query && query - key <= 2));
    });
  });
});
