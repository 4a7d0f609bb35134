/** A netlist that is small enough to count by eye. */
import { expect, it } from 'vitest';
import { areaByModule, countCells } from '../../src/analysis/synth/breakdown.js';
import { timingOf } from '../../src/analysis/synth/ecp5.js';
import { structureOf } from '../../src/analysis/synth/structure.js';

const mapValues = (values, change) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [key, change(value, key)]));
const cell = (type, pins) => ({ type, connections: mapValues(pins, (bits) => [bits].flat()) });
const primitive = (inputs, outputs) => ({
  attributes: { blackbox: 1 },
  ports: Object.fromEntries([
    ...inputs.map((pin) => [pin, { direction: 'input' }]),
    ...outputs.map((pin) => [pin, { direction: 'output' }]),
  ]),
});
const module = (nets, cells) => ({
  attributes: {},
  ports: mapValues(nets, (bit) => ({ bits: [bit] })),
  netnames: mapValues(nets, (bit) => ({ hide_name: 0, bits: [bit] })),
  cells,
});
const register = (D, Q) => cell('FDRE', { C: 2, R: 3, D, Q });

/** first_q goes through a wire and then two gates in series. The carry and the RAM follow those. */
const top = module(
  { clk_i: 2, rst_i: 3, first_q: 4, last_q: 11 },
  {
    first: register(11, 4),
    u_wire: cell('wire', { a: 4, y: 5 }),
    'g_lane[0].u_gate': cell('gate', { a: 5, b: 4, y: 6 }),
    'g_lane[1].u_gate': cell('gate', { a: 6, b: 4, y: 7 }),
    carry: cell('CARRY4', { CI: '0', CYINIT: '0', S: [7, '0'], DI: ['0', '0'], O: [8, 9] }),
    ram: cell('RAM32M', { WCLK: 2, ADDRA: 9, DOA: 10 }),
    last: register(10, 11),
    ...Object.fromEntries([12, 13, 14].map((Q) => [`idle${Q}`, register('0', Q)])),
  },
);
const netlist = {
  modules: {
    top,
    wire: module({ a: 2, y: 2 }, {}),
    gate: module({ a: 2, b: 3, y: 4 }, { lut: cell('LUT2', { I0: 2, I1: 3, O: 4 }) }),
    FDRE: primitive(['C', 'R', 'D'], ['Q']),
    LUT2: primitive(['I0', 'I1'], ['O']),
    CARRY4: primitive(['CI', 'CYINIT', 'S', 'DI'], ['O']),
    RAM32M: primitive(['WCLK', 'ADDRA'], ['DOA']),
  },
};

it('counts the cells of each instance', () => {
  expect(countCells(netlist, top)).toEqual({ FDRE: 5, LUT2: 2, CARRY4: 1, RAM32M: 1 });
  expect(areaByModule(netlist, top)).toMatchObject([
    { path: 'gate', instances: 2, resources: { lut: 2, ff: 0 } },
    { path: 'wire', instances: 1, resources: { lut: 0 } },
  ]);
});

it('follows paths and nets across modules, and leaves out the clock and the reset', () => {
  const { logicLevels, fanOut, deepestPaths, busiestNets } = structureOf(netlist, top);
  expect({ logicLevels, fanOut }).toEqual({ logicLevels: 3, fanOut: 3 });
  expect(deepestPaths[0].from).toBe('first_q');
  expect(busiestNets[0]).toEqual({ net: 'first_q', loads: 3 });
});

it("names the signals of the clock's critical path, and not those of a pin's", () => {
  const step = (type, delay, net, to = 'lut') => ({ type, delay, net, to: { cell: to } });
  const path = [
    step('clk-to-q', 0.5),
    step('routing', 2, 'first_q'),
    step('logic', 0.25),
    step('routing', 1, '$abc$7'),
    step('setup', 0, undefined, 'last'),
  ];
  const critical_paths = [
    { from: '<async>', to: 'posedge clk', path: [step('routing', 9, 'pin')] },
    { from: 'posedge clk', to: 'posedge clk', path },
  ];
  expect(timingOf({ fmax: { clk: { achieved: 266 } }, critical_paths }, top)).toEqual({
    fmaxMHz: 266,
    criticalPath: { signals: ['first_q', 'last_q'], logicNs: 0.75, routingNs: 3 },
  });
});
