import { describe, expect, it } from 'vitest';
import { modelMachine } from '../../src/analysis/sim/golden.js';
import { solve } from '../../src/runtime/problem.js';
import { tiny } from '../support/checkpoint-runs.js';
import {
  changed,
  expectNearReference,
  formProblem,
  holes,
  type Mask,
  THREE_PASS,
} from '../support/forms.js';
import { floatsOnModel, ones, problemOf } from '../support/problems.js';

const TOKENS = 45;
const KINDS = {
  core: { kind: 'core', heads: 6, kvHeads: 3, headDim: 12, keys: 53 },
  attention: { kind: 'attention', heads: 6, dim: 60 },
  block: { kind: 'block', heads: 6, dim: 60, ffn: 20, layers: 2 },
};
const MASKED = { causal: true, window: [2, 50, 9, 17, 17, 4], sparse: { block: 6 } };
const FORMS: Record<string, [model: object, numerics?: object]> = {
  dense: [{}],
  causal: [{ causal: true }],
  window: [{ window: 5 }],
  sparse: [{ sparse: { block: 8 } }],
  'every mask': [MASKED],
  'three-pass': [{}, THREE_PASS],
  'three-pass with every mask': [MASKED, THREE_PASS],
  linear: [{ attention: 'linear' }],
  'low-rank': [{ attention: 'low-rank', rank: 19 }],
};
const BACKWARD: typeof FORMS = {
  backward: [{ backward: true }],
  'backward with every mask': [{ backward: true, ...MASKED }, THREE_PASS],
};
const HARDWARE = { engines: 2, rows: 8, cols: 8, tokenTile: 16 };
// Two that are longer than a tile, then three that share one.
const MASKS: Mask[] = [ones(TOKENS), holes(40), '0011111', '000', holes(9)];
const UNEVEN: Mask[] = [
  [ones(6), holes(53)],
  [ones(30), ones(7)],
  [ones(3), '0000'],
];

describe.each(Object.entries(KINDS))('kind %s', (kind, shape) => {
  const isCore = kind === 'core';
  const masks = isCore ? [...MASKS, ...UNEVEN] : MASKS;

  describe.each(Object.entries({ ...FORMS, ...(isCore && BACKWARD) }))('%s', (_, form) => {
    const [keys, numerics] = form;
    const on = (hardware: object) => ({
      model: { ...shape, tokens: TOKENS, ...keys },
      numerics,
      hardware,
    });

    it('is near the reference, whatever the hardware, the neighbours and the masked values', async () => {
      const problem = await formProblem(on(HARDWARE), masks);
      const results = expectNearReference(problem, 'backward' in keys ? 0.04 : 0.03);
      const other = { engines: 4, rows: 8, cols: 32, tokenTile: 64 };
      const reversed = await formProblem(on(other), masks.toReversed(), 1e30);
      expect(floatsOnModel(reversed).toReversed()).toEqual(results);
      const alone = await formProblem(
        on({ engines: 1, rows: 8, cols: 4, tokenTile: 8 }),
        [masks[4]],
        0,
      );
      expect(floatsOnModel(alone)).toEqual([results[4]]);
    });
  });

  it('gives the bits of dense attention with a layout of ones, or a window over all', async () => {
    const run = async (keys: object) => {
      const model = { ...shape, tokens: TOKENS, ...(isCore && { backward: true }), ...keys };
      const problem = await formProblem({ model, hardware: HARDWARE, numerics: THREE_PASS }, masks);
      return floatsOnModel(
        changed(problem, ({ layout }) => ({
          layout: layout && { ...layout, grids: [layout.grids[0].map(() => 1)] },
        })),
      );
    };
    const dense = await run({});
    expect(await run({ sparse: { block: 6 } })).toEqual(dense);
    expect(await run({ window: 53 })).toEqual(dense);
  });
});

describe('a checkpoint', () => {
  it.each([{}, { window: 4 }])('gives the attentions of each layer with %j', async (keys) => {
    const model = { checkpoint: tiny('bert'), tokens: 21, ...keys };
    const problem = await problemOf({ model, numerics: THREE_PASS, hardware: HARDWARE });
    expectNearReference(problem, 0.03);
    const { tensors } = solve(problem, modelMachine(problem).machine);
    expect(tensors.get('attentions')?.shape).toEqual([2, 2, 3, 21, 21]);
  });
});
