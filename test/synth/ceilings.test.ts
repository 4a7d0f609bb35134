/**
 * The units that make up most of a large design, at the sizes of examples/vit-kv260.yaml. The whole
 * design takes minutes, so test/long/yosys.test.ts holds that, and its other units.
 */
import { beforeAll, expect, it } from 'vitest';
import { countCells } from '../../src/analysis/synth/breakdown.js';
import { countResources } from '../../src/analysis/synth/cells.js';
import { structureOf } from '../../src/analysis/synth/structure.js';
import { mapUnits } from '../../src/analysis/synth/synthesise.js';
import { designOf, quiet } from '../support/problems.js';

const UNITS = [
  { name: 'array', sizes: '#(.Rows(32), .Cols(16), .Pack(1), .Latency(20))', lut: 800, ff: 1450 },
  { name: 'accumulator_lane', lut: 260, ff: 320 },
  { name: 'vector_lane', lut: 760, ff: 760 },
  { name: 'weight_loader', lut: 3400, ff: 1150 },
  { name: 'axi_reader', sizes: '#(.BusBytes(16))', lut: 570, ff: 1550 },
  { name: 'axi_writer', sizes: '#(.BusBytes(16))', lut: 680, ff: 1830 },
];

let mapped: Awaited<ReturnType<typeof mapUnits>>;

beforeAll(async () => {
  const design = await designOf({
    model: { kind: 'block', heads: 12, dim: 768, ffn: 3072, tokens: 197, activation: 'gelu' },
    hardware: { device: 'kv260', engines: 1, rows: 32, cols: 64, lanes: 16, pack: true },
  });
  const instances = UNITS.map(
    ({ name, sizes = '' }) => `(* keep *) attnforge_${name} ${sizes} ${name} ();`,
  );
  mapped = await mapUnits(design, `module units; ${instances.join('\n')} endmodule`, quiet);
});

it.each(UNITS)(
  '$name stays within $lut LUTs, $ff flip-flops, 4 levels and 256 loads',
  ({ name, lut, ff }) => {
    const { netlist, top } = mapped;
    const unit = netlist.modules[top.cells[name].type];
    const resources = countResources(countCells(netlist, unit));
    const { logicLevels, fanOut } = structureOf(netlist, unit);
    expect(resources.lut).toBeLessThanOrEqual(lut);
    expect(resources.ff).toBeLessThanOrEqual(ff);
    expect(logicLevels).toBeLessThanOrEqual(4);
    expect(fanOut).toBeLessThanOrEqual(256);
  },
);
