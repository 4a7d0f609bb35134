/** The RTL's suite and the HLS's own tests hold the hardware to the same cases. */
import { describe, expect, it } from 'vitest';
import { formProblem, THREE_PASS, withLoudScores } from '../support/forms.js';
import { ones, onModel } from '../support/problems.js';
import { expectEqualsModel } from '../support/simulated.js';

const coreOf = (keys: object, numerics: object = {}) => ({
  model: { kind: 'core', heads: 1, headDim: 8, tokens: 7, ...keys },
  numerics,
  hardware: { engines: 1, rows: 4, cols: 4 },
});

describe.each([
  ['forward', {}, {}],
  ['in three passes', {}, THREE_PASS],
  ['backward', { backward: true }, {}],
])('a score that overflows, %s,', (_, pass, numerics) => {
  it.each([
    ['a causal mask', { causal: true }],
    ['a window', { window: 1 }],
    ['a sparse layout', { sparse: { block: 2 } }],
  ])('raises no flag if %s hides it, and does if it is seen', async (_, mask) => {
    const drawn = await formProblem(coreOf({ ...mask, ...pass }, numerics), [ones(7)]);
    const [sequence] = drawn.batch.sequences;
    // Of a sparse layout, only the blocks on the diagonal are seen.
    for (const grid of sequence.layout?.grids ?? []) {
      grid.set(grid.map((_, at) => Number(at % 5 === 0)));
    }
    expect(onModel(withLoudScores(drawn, 0, [2, 3])).saturated).toBe(false);
    expect(onModel(withLoudScores(drawn, 3, [2, 3])).saturated).toBe(true);
  });

  it('raises no flag if its key is padding', async () => {
    const drawn = await formProblem(coreOf(pass, numerics), [[ones(7), '1100111']], 0);
    expect(onModel(withLoudScores(drawn, 0, [2, 3])).saturated).toBe(false);
  });
});

it('the three-pass HLS core agrees, also where only a score less its log sum overflows', async () => {
  const drawn = await formProblem(coreOf({ causal: true }, THREE_PASS), [ones(7)]);
  const cases = [
    [withLoudScores(drawn, 0, [2, 3]), false],
    [withLoudScores(drawn, 0, [2, 0], 440), false],
    [withLoudScores(drawn, 3, [2, 3]), true],
  ] as const;
  for (const [problem, saturated] of cases) {
    expect(await expectEqualsModel(problem, 'hls', 0)).toMatchObject({ saturated });
  }
});
