import { describe, expect, it } from 'vitest';
import { estimate, outlineOf, tasksFor } from '../../src/analysis/estimate/estimate.js';
import { activitiesOf, SLICES } from '../../src/analysis/report/activity.js';
import { largestLoss } from '../../src/analysis/report/panels/cycles.js';
import { roughPower } from '../../src/analysis/report/power.js';
import { profileOf, totalOf } from '../../src/analysis/report/profile.js';
import { tiny } from '../support/checkpoint-runs.js';
import { configFolder, DECODERS } from '../support/decoders.js';
import { designOf } from '../support/problems.js';

async function profiled(spec: object, lengths?: number[], newTokens = 0) {
  const design = await designOf(spec);
  const batch = (lengths ?? [design.shape.tokens]).map((length) => outlineOf(design.shape, length));
  const tasks = tasksFor(batch, 'all', newTokens);
  return { design, tasks, profile: profileOf(design, tasks), whole: estimate(design, tasks) };
}

const sum = (values: Iterable<number>) => [...values].reduce((total, value) => total + value, 0);

const BLOCK = { kind: 'block', dim: 60, heads: 5, ffn: 100, layers: 2, tokens: 50 };
const CORE = { kind: 'core', heads: 4, kvHeads: 2, headDim: 12, tokens: 30 };

describe('the parts add up to the estimate', () => {
  const decoder = (name: string) => ({ checkpoint: configFolder(DECODERS[name]), tokens: 24 });

  it.each<[string, () => object, number[]?, number?]>([
    ['a block', () => BLOCK, [50, 3, 17]],
    ['windows', () => ({ ...BLOCK, causal: true, window: [2, 4, 8, 50, 3] })],
    ['linear attention', () => ({ ...BLOCK, attention: 'linear' })],
    ['low-rank attention', () => ({ ...BLOCK, attention: 'low-rank', rank: 9 })],
    ['a backward pass', () => ({ ...CORE, backward: true })],
    ['images', () => ({ checkpoint: tiny('vit') })],
    ['GPT-2', () => decoder('gpt2'), [5], 3],
    ['Llama', () => decoder('llama'), [5], 3],
  ])('for %s', async (_, model, lengths, newTokens) => {
    const hardware = { engines: 3, rows: 8, cols: 16, tokenTile: 24 };
    const { design, tasks, profile, whole } = await profiled(
      { model: model(), hardware },
      lengths,
      newTokens,
    );
    const { operations, uses, streams } = profile;
    const cycles = totalOf(uses);
    expect(cycles / whole.cycles).toBeCloseTo(1, 3);
    expect(uses.useful / cycles).toBeCloseTo(whole.utilisation, 3);
    expect(sum(operations.map(({ macs }) => macs))).toBe(whole.macs);
    expect(Math.min(...operations.flatMap((one) => Object.values(one.uses)))).toBeGreaterThan(
      -1e-6,
    );

    // The rest of what is read is the program and the schedule.
    const moved = sum(operations.map(({ bytes }) => bytes));
    expect(moved).toBeLessThan(whole.bytesRead + whole.bytesWritten);
    expect(moved).toBeGreaterThan(0.8 * (whole.bytesRead + whole.bytesWritten));
    const stores = streams.find(({ stream }) => stream === 'stores');
    expect(Number(stores?.words) * 3 * 64).toBe(whole.bytesWritten);

    const [{ arrays }] = activitiesOf(design, tasks, [{ from: 0, to: cycles }]);
    const running = (sum([...arrays.values()].map(sum)) * cycles) / SLICES;
    expect(running).toBeCloseTo(uses.useful + uses.padding + uses.unevenShares, 3);
  });
});

describe('the largest loss', () => {
  const model = { kind: 'block', dim: 256, heads: 8, ffn: 1024, tokens: 128 };
  const array = { engines: 2, rows: 32, cols: 32 };

  it.each([
    ['drains', {}, {}],
    ['padding', { dim: 264, ffn: 1056 }, { engines: 1 }],
    ['unevenShares', {}, { engines: 7 }],
    ['shortPasses', { tokens: 8 }, {}],
    ['memory', {}, { memory: { bytesPerCycle: 2 } }],
  ])('is %s where the design makes it so', async (loss, keys, hardware) => {
    const spec = { model: { ...model, ...keys }, hardware: { ...array, ...hardware } };
    expect(largestLoss((await profiled(spec)).profile.uses)).toBe(loss);
  });

  it('charges the fetches ahead of the first work to commands', async () => {
    const hardware = { ...array, memory: { latency: 500 } };
    const { uses } = (await profiled({ model, hardware })).profile;
    // The setup, the loop, its tile and its first command come one after another.
    expect(uses.commands).toBeGreaterThan(4 * 500);
  });

  it('counts the empty turns of 5 heads on 4 engines as 3 in 8', async () => {
    const core = { kind: 'core', heads: 5, headDim: 16, tokens: 64 };
    const { uses } = (await profiled({ model: core, hardware: { engines: 4, rows: 8 } })).profile;
    expect(uses.unevenShares / (uses.useful + uses.unevenShares)).toBeCloseTo(3 / 8, 9);
    expect(uses.padding).toBeCloseTo(0, 9);
  });
});

it('cuts runs into bursts where the RTL does', async () => {
  // Each head stores a run of 32 words. They start 40 words apart, so one of them is cut in three.
  const model = { kind: 'core', heads: 2, headDim: 32, tokens: 16 };
  const { profile } = await profiled({
    model,
    hardware: { engines: 1, rows: 32, cols: 32, tokenTile: 20 },
  });
  const stores = profile.streams.find(({ stream }) => stream === 'stores');
  expect(stores).toMatchObject({ payloadBytes: 4096, words: 64, bursts: 5 });
});

it('gives power in watts', async () => {
  const { design, whole } = await profiled({ model: BLOCK, hardware: { device: 'kv260' } });
  const resources = { dsp: 1000, lut: 0, ff: 0, bram: 0, uram: 0 };
  const rates = { bytesRead: 1e6, bytesWritten: 0, milliseconds: 1, sequencesPerSecond: 1000 };
  const { parts, watts, sequencesPerJoule } = roughPower(
    design,
    { ...whole, ...rates, resources },
    1,
  );
  expect(parts.dsp).toBeCloseTo(1000 * 6e-12 * 300e6, 9);
  expect(parts.memory).toBeCloseTo(8e9 * 20e-12, 9);
  expect(sequencesPerJoule * watts).toBeCloseTo(1000, 9);
});
