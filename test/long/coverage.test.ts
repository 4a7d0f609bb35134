/** Verilator's line coverage of the RTL, over the trials of the usual tests. */
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { rtlSources } from '../../src/emit/rtl/sources.js';
import type { Files } from '../../src/support/templates.js';
import { DESIGNS } from '../rtl/suite/designs.js';
import { FAULTS } from '../rtl/suite/faults.js';
import { edited, prepare } from '../rtl/suite/trial.js';
import { scratchFolder } from '../support/checkpoint-runs.js';

const MAIN = readFileSync(new URL('../rtl/coverage_main.cpp', import.meta.url), 'utf8');

const withCoverage = (project: Files): Files =>
  edited(project, [['tb/rtl/rtl.mk', '--main', '--coverage-line $(abspath tb/rtl/main.cpp)']]).set(
    'tb/rtl/main.cpp',
    MAIN,
  );

/** The lines of these move with the number of engines, so their points go by text alone. */
const GENERATED = /_(top|registers)\.sv$/;

function* pointsIn(report: string, rtl: Files): Iterable<[name: string, count: number]> {
  for (const [, keys, count] of report.matchAll(/^C '(.*)' (\d+)$/gm)) {
    const point = Object.fromEntries(keys.split('\x01').map((pair) => pair.split('\x02')));
    const lines = (rtl.get(point.f) as string | undefined)?.split('\n');
    if (!lines) continue;
    const text = lines
      .slice(point.l - 1, Number(point.l) + 1)
      .join(' ')
      .replace(/\s+/g, ' ');
    const place = GENERATED.test(point.f) ? point.f : `${point.f}:${point.l}`;
    yield [`${place} (${point.o}):${text}`, Number(count)];
  }
}

it('reaches 95% of the blocks and branches', async () => {
  const folder = scratchFolder();
  vi.stubEnv('COVERAGE_FOLDER', folder);
  const reached = new Map<string, boolean>();
  for (const make of Object.values({ ...DESIGNS, ...FAULTS })) {
    for (const trial of await make()) {
      await (await prepare(trial, 'verilator', withCoverage))();
      const report = join(folder, readdirSync(folder)[0]);
      const rtl = rtlSources(trial.problem.design);
      for (const [name, count] of pointsIn(readFileSync(report, 'utf8'), rtl)) {
        reached.set(name, reached.get(name) || count > 0);
      }
      rmSync(report);
    }
  }
  const missed = [...reached.keys()].filter((name) => !reached.get(name)).sort();
  console.log(`Reached ${reached.size - missed.length} of ${reached.size}. Missed:`);
  console.log(missed.join('\n'));
  expect(1 - missed.length / reached.size).toBeGreaterThanOrEqual(0.95);
});
