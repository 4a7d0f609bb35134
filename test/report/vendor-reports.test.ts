import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readVendorReports } from '../../src/analysis/report/vendor-reports.js';
import { hardwareRecord } from '../../src/emit/project/hardware-record.js';
import { writeAtomically, writeFiles } from '../../src/support/files/writing.js';
import { refusal, scratchFolder } from '../support/checkpoint-runs.js';
import { designOf, quiet } from '../support/problems.js';
import { utilisation, writeVendorReports } from './vendor-files.js';

const SYNTH = 'build/vivado/synth_utilization.rpt';

const designOn = (device: string, engines = 1) =>
  designOf({ model: { kind: 'attention', heads: 2, dim: 16 }, hardware: { device, engines } });

async function project(): Promise<string> {
  const folder = scratchFolder();
  writeFiles(folder, hardwareRecord(await designOn('kv260')));
  writeVendorReports(folder);
  return folder;
}

it('reads each stage of Vivado, and the top function of Vitis HLS', async () => {
  const resources = { lut: 31222, ff: 40111, dsp: 231, bram: 37.5, uram: 3 };
  expect(readVendorReports(await project(), await designOn('kv260'), quiet)).toMatchObject([
    { source: 'synthesised', resources, timing: undefined, doubts: [] },
    {
      source: 'routed',
      resources: { ...resources, lut: 30555 },
      timing: { slackNs: -0.125, clockMHz: 300.03 },
      watts: 2.125,
    },
    {
      source: 'estimated',
      resources: { bram: 20.5, dsp: 190, lut: 18000 },
      fmaxMHz: 400,
      doubts: [],
    },
  ]);
});

it('reads a 7-series report, which has no URAM and shortens the part', async () => {
  const folder = scratchFolder();
  writeAtomically(join(folder, SYNTH), utilisation('7z020clg400-1', 'Slice', 999));
  expect(readVendorReports(folder, await designOn('pynq-z2'), quiet)).toMatchObject([
    { resources: { lut: 999, ff: 40111, uram: 0 }, doubts: [] },
  ]);
});

it('doubts a report of other hardware, of another part, or from before the hardware', async () => {
  const folder = await project();
  utimesSync(join(folder, SYNTH), 0, 0);
  const [{ doubts }] = readVendorReports(folder, await designOn('zcu104', 2), quiet);
  expect(doubts.join(' ')).toMatch(/other hardware.*older than.*for xck26\S+, not xczu7ev/);
});

it('leaves out a report that is cut short, with a warning', async () => {
  const folder = await project();
  writeAtomically(join(folder, SYNTH), utilisation('xck26', 'CLB', 1).slice(0, 700));
  const warnings: string[] = [];
  const builds = readVendorReports(folder, await designOn('kv260'), (line) => warnings.push(line));
  expect(builds.map(({ source }) => source)).toEqual(['routed', 'estimated']);
  expect(warnings).toEqual([expect.stringContaining('synth_utilization.rpt has no table')]);
});

it('refuses a project that is not a folder', async () => {
  const [path, design] = [join(await project(), SYNTH), await designOn('kv260')];
  expect(await refusal(() => readVendorReports(path, design, quiet))).toContain('is not a folder');
});
