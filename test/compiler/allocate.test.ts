import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack } from '../../src/compiler/passes/allocate.js';
import { tinyDecoder } from '../support/decoders.js';
import { designOf } from '../support/problems.js';

const lifetime = fc
  .tuple(fc.integer({ min: 1, max: 9 }), fc.nat(12), fc.nat(5))
  .map(([size, first, length]) => ({ size, first, last: first + length }));

test('buffers that are in use together never overlap', () => {
  fc.assert(
    fc.property(fc.array(lifetime, { maxLength: 12 }), (items) => {
      const placed = [...pack(items)];
      expect(placed).toHaveLength(items.length);
      for (const [a, at] of placed) {
        for (const [b, other] of placed) {
          const together = a !== b && a.first <= b.last && b.first <= a.last;
          expect(together && at < other + b.size && other < at + a.size).toBe(false);
        }
      }
    }),
    { seed: 1 },
  );
});

test('a buffer takes the room of one that is finished with', () => {
  const chain = [0, 1, 2].map((first) => ({ size: 4, first, last: first + 1 }));
  expect([...pack(chain).values()]).toEqual([0, 4, 0]);
});

test.each(['llama', 'gpt2', 'block'])(
  'hardware for one layer of %s serves more layers and tokens',
  async (name) => {
    const model =
      name === 'block'
        ? { kind: name, dim: 24, heads: 3, ffn: 8 }
        : { checkpoint: tinyDecoder(name) };
    const hardware = { engines: 2, rows: 4, cols: 8, tokenTile: 8 };
    const one = await designOf({ model: { ...model, layers: 1, tokens: 8 }, hardware });
    const more = await designOf({ model: { ...model, layers: 2, tokens: 20 }, hardware });
    expect(more.needs).toEqual(one.needs);
  },
);
