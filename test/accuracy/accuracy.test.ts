import { describe, expect, it } from 'vitest';
import { measureAccuracy } from '../../src/analysis/accuracy/accuracy.js';
import { describeRangeProblems } from '../../src/analysis/accuracy/findings.js';
import { DistanceTally, PerplexityTally } from '../../src/analysis/accuracy/measures.js';
import { fixture, tiny } from '../support/checkpoint-runs.js';
import {
  DECODERS,
  decoderProblem,
  editedDecoder,
  INPUTS,
  tinyDecoder,
} from '../support/decoders.js';
import { ones, problemOf, sequenceOf } from '../support/problems.js';

const BLOCK = { kind: 'block', dim: 24, heads: 3, ffn: 40, layers: 3, tokens: 40 };
const hardware = { engines: 2, rows: 8, cols: 8 };

describe('the measures', () => {
  it('give the error and the cosines of rows', () => {
    const tally = new DistanceTally();
    tally.add(Float32Array.of(3, 4, 0, 0, 5, 0), Float32Array.of(3, 4, 5, 0, 0, 0), 2);
    expect(tally.distance).toEqual({ error: 1, cosine: 0.5, worstCosine: 0 });
  });

  it('give the perplexity of the unmasked tokens, however large the logits are', () => {
    const tally = new PerplexityTally();
    const rows = [
      [900, 900 + Math.log(3)],
      [Number.NaN, Number.NaN],
      [0, 0],
      [7, 1],
    ];
    tally.add(Float32Array.from(rows.flat()), {
      ids: [1, 1, 0, 1],
      keep: Uint8Array.of(1, 0, 1, 1),
    });
    expect(tally.perplexity).toBeCloseTo(Math.sqrt(4 * 2), 3);
  });
});

describe('layer by layer', () => {
  const masks = [ones(40), '0110111', '000', ones(5), ones(23)];

  it.each([
    { normFirst: false, tokenTile: 64 },
    { normFirst: true, tokenTile: 16 },
    { normFirst: false, tokenTile: 16, causal: true },
  ])('equals what a model cut short there gives: %o', async ({ tokenTile, ...keys }) => {
    const measure = async (layers: number) => {
      const spec = { model: { ...BLOCK, ...keys, layers }, hardware: { ...hardware, tokenTile } };
      return measureAccuracy(await problemOf(spec, ...masks));
    };
    const { layers } = await measure(3);
    expect(layers).toHaveLength(3);
    for (const [index, { error, cosine }] of layers.entries()) {
      const short = await measure(index + 1);
      // A layer that is not the last rounds its result for the next one's norm.
      expect(error / short.error).toBeCloseTo(1, 2);
      expect(cosine).toBeCloseTo(short.cosine, 6);
      expect(error).toBeGreaterThan(0.001);
      expect(error).toBeLessThan(0.03);
    }
  });

  it('covers every output of a backward pass, and the probabilities', async () => {
    const core = { kind: 'core', heads: 4, kvHeads: 2, headDim: 8, tokens: 9, keys: 13 };
    const backward = measureAccuracy(await problemOf({ model: { ...core, backward: true } }));
    expect(Object.keys(backward.outputs)).toEqual(['output', 'grad_q', 'grad_k', 'grad_v']);
    const numerics = { softmax: 'three-pass' };
    const { outputs } = measureAccuracy(await problemOf({ model: BLOCK, numerics }, ...masks));
    for (const { error } of [...Object.values(backward.outputs), outputs.attentions]) {
      expect(error).toBeGreaterThan(0.0001);
      expect(error).toBeLessThan(0.03);
    }
  });
});

describe('values out of range', () => {
  const attention = { kind: 'attention', dim: 24, heads: 3, tokens: 8 };
  const measure = async (reach: number, fractionBits: number) => {
    const spec = { model: attention, numerics: { fractionBits } };
    const problem = await problemOf(spec, ones(8), sequenceOf(24, ones(8), 5, reach));
    const accuracy = measureAccuracy(problem);
    return {
      saturation: accuracy.saturation,
      underflow: accuracy.underflow,
      words: describeRangeProblems(accuracy),
    };
  };

  it('are not reported of ordinary input', async () => {
    expect(await measure(2, 14)).toEqual({ saturation: [], underflow: [], words: [] });
  });

  it('are not reported of a tiny tensor that is only added to the stream', async () => {
    const checkpoint = editedDecoder(
      DECODERS.llama,
      (name, _row, _column, value) => value * (name.includes('down_proj') ? 1e-4 : 1),
    );
    expect(
      measureAccuracy(await problemOf({ model: { checkpoint, tokens: 8 } })).underflow,
    ).toEqual([]);
  });

  it('name the command that saturates, and fewer fraction bits cure it', async () => {
    const { saturation, words } = await measure(150, 20);
    expect(saturation).toEqual(['layer 0 attention']);
    expect(words).toEqual([expect.stringMatching(/^Saturation in layer 0 attention/)]);
    const bits = Number(/set numerics.fractionBits to (\d+)/.exec(words[0])?.[1]);
    expect((await measure(150, bits + 1)).saturation).not.toEqual([]);
    expect((await measure(150, bits)).saturation).toEqual([]);
  });

  it('name the tensor that underflows in one sequence, and the bits that cure it', async () => {
    const { underflow, words } = await measure(0.001, 14);
    expect(underflow).toEqual(['input']);
    const bits = Number(/set numerics.fractionBits to (\d+)$/.exec(words[0])?.[1]);
    expect((await measure(0.001, bits - 1)).underflow).toEqual(['input']);
    expect((await measure(0.001, bits)).words).toEqual([]);
  });
});

describe('a head', () => {
  it('has its labels compared for each unmasked token', async () => {
    const model = { checkpoint: tiny('bert', { head: 'tokens' }), tokens: 32 };
    const path = fixture('networks/bert-tokens.npz');
    const problem = await decoderProblem({ model }, { kind: 'tensors', path });
    const kept = problem.batch.sequences.flatMap(({ keep }) => [...keep].filter(Boolean)).length;
    const { agreement, perplexity } = measureAccuracy(problem);
    expect(agreement?.of).toBe(kept);
    expect(agreement?.same).toBeGreaterThan(0.9 * kept);
    expect(perplexity).toBeUndefined();
  });

  it.each(['gpt2', 'llama'])('of %s has a perplexity, which fp4 moves more', async (name) => {
    const model = { checkpoint: tinyDecoder(name), tokens: 24 };
    const [int8, fp4] = await Promise.all(
      ['int8', 'fp4'].map(async (weights) =>
        measureAccuracy(await decoderProblem({ model, numerics: { weights } }, INPUTS)),
      ),
    );
    const change = ({ perplexity }: typeof int8) =>
      Math.abs(Number(perplexity?.model) / Number(perplexity?.reference) - 1);
    expect(fp4.perplexity?.reference).toBe(int8.perplexity?.reference);
    expect(change(int8)).toBeLessThan(0.01);
    expect(change(fp4)).toBeGreaterThan(change(int8));
    expect(Math.max(...int8.layers.map(({ error }) => error))).toBeLessThan(0.05);
  });
});
