/**
 * The programmable bench with two changes. It counts the cycles of its pipelined loops, and every
 * stream holds one item, since depths are said to decide only speed.
 */
import { expect } from 'vitest';
import type { BenchLog } from '../../src/analysis/sim/bench-log.js';
import { type Bench, buildBench } from '../../src/analysis/sim/simulate.js';
import { hlsTopFunction } from '../../src/emit/hls/design.js';
import { programmableSources } from '../../src/emit/hls/programmable-sources.js';
import type { Design } from '../../src/target/design/design.js';
import { quiet } from '../support/problems.js';

const COUNTER = `
#include "attnforge/scheduler.hpp"
static std::map<std::string, long> trips;
static void count_trip(int interval) {
  trips[attnforge::simulation::scheduler().running().name] += interval;
}
static void print_trips(int engines) {
  std::printf("TRIPS %ld %ld %ld\\n", trips["unpack<Cfg>"] / engines, trips["compute<Cfg>"],
              trips["write_memory<Cfg>"] / engines);
  trips.clear();
}
`;

const END_OF_REGION = 'setup, from, position);';

export function countedBench(design: Design, stall: number): Promise<Bench> {
  const files = programmableSources(design);
  for (const [path, text] of files) {
    if (!path.startsWith('hls/programmable/')) continue;
    files.set(path, String(text).replace(/#pragma HLS PIPELINE II=(\d+)/g, 'count_trip($1);'));
  }
  const top = `hls/${hlsTopFunction(design)}.cpp`;
  const source = String(files.get(top));
  expect(source).toContain(END_OF_REGION);
  const changed = source
    .replace(END_OF_REGION, '$& print_trips(Cfg::engines);')
    .replace(/(ATTNFORGE_DEPTH\(\w+), \w+/g, '$1, 1');
  expect(changed).toContain('ATTNFORGE_DEPTH(orders, 1)');
  files.set(top, COUNTER + changed);
  return buildBench('hls', design, files, { stall, seed: 7 }, quiet);
}

/** The busiest stage's, summed over the dataflow regions that ran. */
export function countedCycles({ other }: BenchLog): number {
  return other
    .filter((line) => line.startsWith('TRIPS '))
    .reduce((sum, line) => sum + Math.max(...line.split(' ').slice(1).map(Number)), 0);
}
