/** Whatever attnforge chooses by itself leaves room to route. */
import { describe, expect, it } from 'vitest';
import { outlineOf, tasksFor } from '../../src/analysis/estimate/estimate.js';
import { fastestWithin, ROOM_TO_ROUTE } from '../../src/api/explore/explore.js';
import { DEVICES } from '../../src/frontend/spec/devices.js';
import { parseSpec } from '../../src/frontend/spec/spec.js';
import { placeOnDies, shareOf } from '../../src/target/area/placement.js';
import { designOf, quiet } from '../support/problems.js';

const BERT_BASE = {
  kind: 'block',
  heads: 12,
  dim: 768,
  ffn: 3072,
  layers: 12,
  tokens: 128,
  activation: 'gelu',
};
const SMALL = { kind: 'block', heads: 2, dim: 32, ffn: 64, tokens: 20 };

const fabricShare = (design) =>
  Math.max(
    ...placeOnDies(design, design.device)
      .loads.filter(({ kind }) => kind === 'lut' || kind === 'ff')
      .map(shareOf),
  );

async function explored(model: object, device: unknown) {
  const spec = parseSpec({ model, hardware: { device } }, '.');
  const { graph, shape } = await designOf({ model });
  const tasks = tasksFor([outlineOf(shape, shape.tokens)]);
  const [first] = fastestWithin(
    { spec, graph, device: spec.hardware.device, tasks },
    ROOM_TO_ROUTE,
    quiet,
  );
  return first;
}

describe('a spec that names only a device', () => {
  it.each(DEVICES.map(({ name }) => name))('leaves room to route on a %s', async (device) => {
    expect(
      fabricShare(await designOf({ model: BERT_BASE, hardware: { device } })),
    ).toBeLessThanOrEqual(0.7);
  });

  it('keeps its rows, and so its results, where packing and fewer lanes make room', async () => {
    const device = { part: 'xck26', lut: 80_000, dsp: 1248, bram: 144, uram: 64 };
    const design = await designOf({ model: BERT_BASE, hardware: { device } });
    expect(design).toMatchObject({ rows: 32, cols: 32, pack: true, lanes: 16 });
  });
});

it('a spec that sizes its array gets that array, with a lane for each row', async () => {
  const hardware = { device: 'kv260', engines: 1, rows: 32, cols: 32 };
  expect(await designOf({ model: BERT_BASE, hardware })).toMatchObject({ lanes: 32, pack: false });
});

describe("explore's first design", () => {
  it('runs BERT-Base on a u280 in 3.2 ms', async () => {
    const { design, cycles } = await explored(BERT_BASE, 'u280');
    expect(cycles / design.clockMHz / 1000).toBeLessThanOrEqual(3.2);
    expect(fabricShare(design)).toBeLessThanOrEqual(0.7);
  });

  it('goes over 70% only if every design does', async () => {
    const on = async (lut: number) =>
      fabricShare((await explored(SMALL, { part: 'xc7a35t', lut, dsp: 90, bram: 50 })).design);
    expect(await on(30_000)).toBeLessThanOrEqual(0.7);
    expect(await on(14_000)).toBeGreaterThan(0.7);
  });
});
