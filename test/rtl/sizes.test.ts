import { describe, it } from 'vitest';
import { ones, problemOf } from '../support/problems.js';
import { expectEqualsModel } from '../support/simulated.js';

describe.each(['verilator', 'icarus', 'hls'] as const)('attention on %s', (simulator) => {
  it.each([
    [17, 78, 3, 2, 4, 8],
    [17, 78, 3, 2, 8, 4],
    [2, 2, 1, 1, 16, 16],
  ])(
    '%i tokens, dim %i, %i heads on %i x %ix%i',
    async (tokens, dim, heads, engines, rows, cols) => {
      // A tile of one sequence makes each input a launch of its own, with no reset between them.
      const hardware = { engines, rows, cols, tokenTile: tokens };
      const spec = { model: { kind: 'attention', tokens, dim, heads }, hardware };
      const holes = '01101111101110110'.slice(0, tokens);
      await expectEqualsModel(await problemOf(spec, ones(tokens), holes), simulator, 50);
    },
  );
});
