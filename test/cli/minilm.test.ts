import { describe, expect, it } from 'vitest';
import { attnforgeJson, specFile } from '../support/cli.js';

const TEXT =
  'A systolic array keeps its weights still and lets the activations flow past them, so that each ' +
  'number fetched from memory is used many times. Attention makes that harder, because the keys ' +
  'and values are not known until the layer runs. ';

describe('all-MiniLM-L6-v2', () => {
  it('runs 128 tokens of text through four 32x32 engines, bit for bit', async () => {
    const spec = specFile({
      model: { checkpoint: 'sentence-transformers/all-MiniLM-L6-v2', tokens: 128 },
      hardware: { device: 'u280', engines: 4, rows: 32, cols: 32 },
    });
    const report = await attnforgeJson(['verify', spec, '--text', TEXT.repeat(4)]);
    expect(report).toMatchObject({ passed: true, compared: 128 * 384, saturated: false });
    expect(report.utilisation).toBeGreaterThanOrEqual(0.92);
  });

  it.each(['hls', 'verilator'])('has attention of its size equal the model on %s', async (sim) => {
    const model = { kind: 'attention', dim: 384, heads: 12, tokens: 128 };
    const spec = specFile({ model, hardware: { engines: 2, rows: 32, cols: 32 } });
    // This run is too short to repay Verilator's optimised build.
    const env = { OPTIMISE: 'OPT_FAST=-Og OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0' };
    expect(await attnforgeJson(['verify', spec, '--sim', sim], env)).toMatchObject({
      passed: true,
      compared: 128 * 384,
    });
  });
});
