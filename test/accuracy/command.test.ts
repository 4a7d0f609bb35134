import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { judgeAccuracy } from '../../src/analysis/accuracy/judge.js';
import { parseSpec } from '../../src/frontend/spec/spec.js';
import type { InputRequest } from '../../src/runtime/processing/inputs.js';
import type { Tensor } from '../../src/support/files/tensor.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import {
  fixture,
  readAll,
  refusal,
  scratchFile,
  scratchFolder,
  tiny,
} from '../support/checkpoint-runs.js';
import { attnforge, attnforgeJson, specFile } from '../support/cli.js';
import { byModel, byReference, decoderProblem } from '../support/decoders.js';
import { quiet } from '../support/problems.js';

/** The file holds an input, and what PyTorch made of it with this model. */
const RECORDED = fixture('networks/block-post-norm.npz');
const BLOCK = { kind: 'block', dim: 24, heads: 3, seed: 1, ffn: 40, layers: 2 };

const INPUT = { kind: 'tensors', path: RECORDED } as const;

const problemOf = (keys: object = {}, numerics: object = {}) =>
  decoderProblem({ model: { ...BLOCK, ...keys }, numerics }, INPUT);

async function judgeSpec(spec: object, input: InputRequest, path: string, tolerance?: number) {
  const problem = await decoderProblem(spec, input);
  return (await judgeAccuracy(parseSpec(spec, '.'), problem, path, tolerance, quiet)).judgement;
}

const judge = (keys: object, path = RECORDED, tolerance?: number) =>
  judgeSpec({ model: { ...BLOCK, ...keys } }, INPUT, path, tolerance);

function saved(tensors: Record<string, Tensor>, name = 'expected.npz'): string {
  const path = join(scratchFolder(), name);
  writeTensors(path, new Map(Object.entries(tensors)));
  return path;
}

describe('attnforge accuracy', () => {
  const words = (keys: object) => {
    const spec = specFile({ model: { ...BLOCK, ...keys } });
    return ['accuracy', spec, '--input', RECORDED, '--expect', RECORDED];
  };

  it('passes the right spec', async () => {
    const result = await attnforgeJson(words({}));
    expect(result).toMatchObject({ exitCode: 0, passed: true, saturated: false, underflow: [] });
    expect(result.layers).toHaveLength(2);
    expect(result.cosine).toBeGreaterThan(0.9995);
    expect(result.expected.reference.output.error).toBeLessThan(1e-5);
    expect(result.expected.model.output.error).toBeCloseTo(result.error, 5);
  });

  it("passes MiniLM against sentence-transformers' embeddings", async () => {
    const { tokens, texts } = JSON.parse(readFileSync(fixture('minilm.json'), 'utf8'));
    const spec = specFile({
      model: { checkpoint: 'sentence-transformers/all-MiniLM-L6-v2', tokens },
    });
    const given = ['--text-file', scratchFile('texts.txt', texts.join('\n'))];
    const result = await attnforgeJson([
      'accuracy',
      spec,
      ...given,
      '--expect',
      fixture('minilm.npz'),
    ]);
    expect(result).toMatchObject({ exitCode: 0, passed: true, saturation: [], underflow: [] });
    expect(result.layers).toHaveLength(6);
    expect(result.cosine).toBeGreaterThan(0.9985);
    expect(result.expected.reference.sentence_embedding.error).toBeLessThan(1e-4);
  });

  it('exits 1 on a wrong key, and names it', async () => {
    const { exitCode, stdout } = await attnforge(words({ heads: 4 }));
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/layer 1 +\d\.\d\d% +0\.999/);
    expect(stdout).toContain('your outputs are those of model.heads: 3\nFAILED');
  });

  it.each([
    [['--expect', RECORDED], '--expect needs the input'],
    [['--tolerance', '0.1'], '--tolerance applies to --expect'],
  ])('refuses %j alone', async (flags, message) => {
    const result = await attnforgeJson(['accuracy', specFile({ model: BLOCK }), ...flags]);
    expect(result).toMatchObject({ exitCode: 2, error: expect.stringContaining(message) });
  });
});

describe('--expect', () => {
  it.each([
    [{ normFirst: true }, { normFirst: false }],
    [{ causal: true }, { causal: false }],
    [{ activation: 'gelu' }, { activation: 'relu' }],
    [
      { heads: 6, normFirst: true },
      { heads: 3, normFirst: false },
    ],
  ])('puts %o right', async (wrong, corrections) => {
    expect(await judge(wrong)).toEqual(expect.objectContaining({ passed: false, corrections }));
  });

  it('fails other weights, and blames no key', async () => {
    const failure = { passed: false, isOtherModel: true, corrections: undefined };
    expect(await judge({ seed: 2 })).toMatchObject(failure);
  });

  it('goes by a tolerance that is given', async () => {
    expect(await judge({}, RECORDED, 0.001)).toMatchObject({ passed: false, isOtherModel: false });
    expect(await judge({ heads: 4 }, RECORDED, 1)).toMatchObject({ passed: true });
  });

  it("takes the hardware's own outputs, even where they are far from float", async () => {
    const problem = await problemOf({}, { weights: 'fp4' });
    const spec = { model: BLOCK, numerics: { weights: 'fp4' } };
    const judgement = await judgeSpec(spec, INPUT, saved(byModel(problem)), 0);
    expect(judgement).toMatchObject({ passed: true, isOtherModel: false });
  });

  it('ignores what lies at masked tokens and in longer padding, and needs no name', async () => {
    const { output, attention_mask: mask } = readAll(RECORDED);
    const [batch, tokens, dim] = output.shape;
    const data = new Float32Array(batch * (tokens + 2) * dim).fill(Number.NaN);
    for (const [row, kept] of mask.data.entries()) {
      const to = (row + 2 * Math.floor(row / tokens)) * dim;
      if (kept) data.set(output.data.subarray(row * dim, (row + 1) * dim), to);
    }
    const path = saved({ output: { shape: [batch, tokens + 2, dim], data } }, 'y.npy');
    expect((await judge({}, path)).reference.output.error).toBeLessThan(1e-5);
  });

  it('knows nameless logits by their shape, with no batch axis', async () => {
    const model = { checkpoint: tiny('bert', { head: 'classify' }), tokens: 32 };
    const input = { kind: 'texts', texts: ['the cat sat'] } as const;
    const problem = await decoderProblem({ model }, input);
    const path = saved({ logits: { ...byReference(problem).logits, shape: [5] } }, 'y.npy');
    const { reference } = await judgeSpec({ model }, input, path);
    expect(reference).toEqual({ logits: expect.objectContaining({ error: 0 }) });
  });

  it('refuses a wrong name, a wrong shape and a NaN', async () => {
    const { output } = readAll(RECORDED);
    const [batch, tokens, dim] = output.shape;
    const refused = (tensors: Record<string, Tensor>) => refusal(() => judge({}, saved(tensors)));
    expect(await refused({ y: output })).toContain('only y; name a tensor output');
    expect(await refused({ output: { ...output, shape: [tokens, batch, dim] } })).toContain(
      `the model gives [${batch}, ${tokens}, ${dim}]`,
    );
    const data = output.data.with(0, Number.NaN);
    expect(await refused({ output: { ...output, data } })).toContain('NaN or an infinity');
  });
});
