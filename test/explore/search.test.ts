import { describe, expect, it } from 'vitest';
import { Dice, randomSpec } from '../../bench/random-specs.js';
import { estimateCycles, outlineOf, tasksFor } from '../../src/analysis/estimate/estimate.js';
import { fitOf } from '../../src/analysis/estimate/fit.js';
import { designsFor } from '../../src/api/explore/choices.js';
import { fastestFirst, type Search } from '../../src/api/explore/explore.js';
import { demandOf, leastCycles } from '../../src/api/explore/least-cycles.js';
import { openDesign } from '../../src/api/open-design.js';
import { loadSpec, parseSpec, type Spec } from '../../src/frontend/spec/spec.js';
import { estimateResources } from '../../src/target/area/estimate.js';
import { RESOURCE_KINDS } from '../../src/target/area/resources.js';
import { scratchFolder, writeJson } from '../support/checkpoint-runs.js';
import { inPackage } from '../support/cli.js';
import { quiet } from '../support/problems.js';

async function searchOf(model: object, device: string): Promise<Search> {
  const spec = parseSpec({ model, hardware: { device } }, '.');
  const { graph, shape } = (await openDesign(spec, quiet)).design;
  const tasks = tasksFor([outlineOf(shape, shape.tokens)]);
  return { spec, graph, device: spec.hardware.device, tasks, accepts: () => true };
}

async function expectBounded(spec: Spec, newTokens = 0): Promise<void> {
  const { design } = await openDesign(spec, quiet);
  const { shape } = design;
  const tasks = tasksFor([outlineOf(shape, shape.tokens - newTokens)], 'all', newTokens);
  const least = leastCycles(
    design,
    tasks.map((task) => demandOf(design.graph, task)),
  );
  expect(least).toBeGreaterThan(0);
  expect(least).toBeLessThanOrEqual(estimateCycles(design, tasks));
}

describe('the bound on cycles', () => {
  it('holds for random specs', async () => {
    for (let seed = 0; seed < 60; seed++) await expectBounded(randomSpec(new Dice(seed)));
  });

  it.each(['backward', 'causal-window', 'core', 'linear', 'low-rank', 'sparse', 'three-pass'])(
    'holds for the example %s',
    (name) => expectBounded(loadSpec(inPackage(`examples/${name}.yaml`))),
  );

  it.each(['int8', 'fp4'])('holds for decoding with %s weights', async (weights) => {
    const checkpoint = scratchFolder();
    writeJson(checkpoint, 'config.json', {
      model_type: 'llama',
      architectures: ['LlamaForCausalLM'],
      hidden_size: 256,
      intermediate_size: 512,
      num_attention_heads: 8,
      num_key_value_heads: 2,
      num_hidden_layers: 2,
      vocab_size: 300,
    });
    const spec = { model: { checkpoint, tokens: 24 }, numerics: { weights } };
    await expectBounded(parseSpec({ ...spec, hardware: { engines: 2, rows: 16 } }, '.'), 20);
  });
});

describe('the search', () => {
  it.each([
    [{ kind: 'block', heads: 3, dim: 48, ffn: 96, tokens: 40 }, 'kv260'],
    [{ kind: 'block', heads: 2, dim: 32, ffn: 64, tokens: 20, layers: 5 }, 'pynq-z2'],
    [{ kind: 'core', heads: 4, headDim: 16, tokens: 48, causal: true }, 'ecp5-85f'],
  ])('agrees with trying every design, for %o on a %s', async (model, device) => {
    const search = await searchOf(model, device);
    const all = designsFor(search.spec, search.graph, search.device, 0)
      .filter((design) => fitOf(design).fits)
      .map((design) => ({
        cycles: estimateCycles(design, search.tasks),
        ...estimateResources(design),
      }));
    const found = [...fastestFirst(search, quiet)];
    const cycles = found.map((candidate) => candidate.cycles);

    expect(found.length).toBeGreaterThan(2);
    expect(cycles[0]).toBe(Math.min(...all.map((other) => other.cycles)));
    expect(cycles).toEqual(cycles.toSorted((a, b) => a - b));
    for (const { cycles, resources } of found) {
      const own = { cycles, ...resources };
      const measures = ['cycles', ...RESOURCE_KINDS] as const;
      const asGood = all.filter((other) => measures.every((key) => other[key] <= own[key]));
      expect(asGood).toEqual(asGood.map(() => own));
      expect(asGood).not.toEqual([]);
    }
  });

  it.each([
    [{ kind: 'block', heads: 64, dim: 16384, ffn: 65536, tokens: 512 }, /No design .* fits/],
    [{ kind: 'block', heads: 8, dim: 512, layers: 200, tokens: 16 }, /set model.layers to/],
  ])('says why nothing fits %o', async (model, message) => {
    const search = await searchOf(model, 'arty-a7-100t');
    expect(() => [...fastestFirst(search, quiet)]).toThrow(message);
  });
});
