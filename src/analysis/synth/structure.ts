/**
 * The depth of logic and the fan-out of a netlist for an AMD part, across its modules. No open tool
 * times UltraScale+, so these stand in for a clock.
 */
import { type Bit, type Module, type Netlist, netName, plainName, submodule } from './netlist.js';

export interface LogicPath {
  /** The signal that it starts from, and the module that it ends in. */
  readonly from: string;
  readonly to: string;
  readonly levels: number;
}

export interface LoadedNet {
  readonly net: string;
  readonly loads: number;
}

export interface Structure {
  /** The most LUTs between registers. A DSP or a block RAM ends a path, as a register does. */
  readonly logicLevels: number;
  /** The most loads on any net but the clock and the resets. */
  readonly fanOut: number;
  /** Worst first. Of the instances of a loop, only the worst is listed. */
  readonly deepestPaths: readonly LogicPath[];
  readonly busiestNets: readonly LoadedNet[];
}

const LISTED = 20;
const GLOBAL_PORTS = ['clk_i', 'rst_i'];
const CONSTANT = 0;

/** An output that follows some inputs with no clock, through this many LUTs. */
type Arc = readonly [output: Bit, inputs: readonly Bit[], levels: number];

function arcsOf(type: string, pins: Readonly<Record<string, readonly Bit[]>>): Arc[] {
  if (/^(LUT\d|INV|MUXF\d)$/.test(type)) {
    const { O, ...inputs } = pins;
    return [[O[0], Object.values(inputs).flat(), type.startsWith('LUT') ? 1 : 0]];
  }
  if (type === 'CARRY4') {
    const { O = [], CO = [], S, DI, CI, CYINIT } = pins;
    const upTo = (bit: number): Bit[] => [...S.slice(0, bit + 1), ...DI.slice(0, bit + 1)];
    return [O, CO].flatMap((bits) =>
      bits.map((output, bit): Arc => [output, [...CI, ...CYINIT, ...upTo(bit)], 0]),
    );
  }
  if (!/^RAM\d/.test(type)) return [];
  // A LUT RAM is read as a LUT is. Port DOx has the address ADDRx, and DPO has DPRA.
  const starting = (prefix: string): Bit[] =>
    Object.keys(pins).flatMap((pin) => (pin.startsWith(prefix) ? pins[pin] : []));
  return Object.keys(pins).flatMap((pin) => {
    if (!/^(DO.|[DS]PO|O)$/.test(pin)) return [];
    const address = starting(pin === 'DPO' ? 'DPRA' : pin[0] === 'D' ? `ADDR${pin[2]}` : 'A');
    return pins[pin].map((output): Arc => [output, address, 1]);
  });
}

/** One instance of a module, with the design's number for each of its own nets. */
interface Scope {
  readonly path: string;
  readonly module: Module;
  readonly nets: Map<Bit, number>;
}

/** Every instance in the design. Nets that ports join are one net. */
class FlatDesign {
  readonly scopes: Scope[] = [];
  private readonly joinedTo = [CONSTANT];

  constructor(
    private readonly netlist: Netlist,
    top: Module,
  ) {
    this.expand({ path: '', module: top, nets: new Map() });
  }

  net({ nets }: Scope, bit: Bit): number {
    if (typeof bit === 'string') return CONSTANT;
    let net = nets.get(bit) ?? this.joinedTo.push(this.joinedTo.length) - 1;
    while (this.joinedTo[net] !== net) net = this.joinedTo[net];
    nets.set(bit, net);
    return net;
  }

  private expand(scope: Scope): void {
    this.scopes.push(scope);
    for (const [instance, cell] of Object.entries(scope.module.cells)) {
      const module = submodule(this.netlist, cell);
      if (!module) continue;
      const inner = { path: `${scope.path}${plainName(instance)}/`, module, nets: new Map() };
      for (const [port, bits] of Object.entries(cell.connections)) {
        for (const [index, bit] of bits.entries()) {
          const pair = [this.net(scope, bit), this.net(inner, module.ports[port].bits[index])];
          this.joinedTo[Math.max(...pair)] = Math.min(...pair);
        }
      }
      this.expand(inner);
    }
  }
}

interface Driver {
  readonly scope: Scope;
  readonly bit: Bit;
  inputs?: readonly number[];
  levels?: number;
}

interface Arrival {
  readonly levels: number;
  readonly start: number;
}

/** The greatest entries, one for each name. */
function worst<T>(entries: T[], size: (entry: T) => number, key: (entry: T) => string): T[] {
  const kept = new Map<string, T>();
  for (const entry of entries.sort((a, b) => size(b) - size(a))) {
    if (kept.size === LISTED) break;
    if (!kept.has(key(entry))) kept.set(key(entry), entry);
  }
  return [...kept.values()];
}

export function structureOf(netlist: Netlist, top: Module): Structure {
  const design = new FlatDesign(netlist, top);
  const drivers = new Map<number, Driver>();
  const loads = new Map<number, number>();
  const ends: { net: number; scope: Scope }[] = [];
  const ignored = new Set([CONSTANT]);

  for (const scope of design.scopes) {
    const netOf = (bit: Bit): number => design.net(scope, bit);
    for (const port of GLOBAL_PORTS) ignored.add(netOf(scope.module.ports[port]?.bits[0] ?? '0'));
    for (const cell of Object.values(scope.module.cells)) {
      if (submodule(netlist, cell)) continue;
      const arcs = arcsOf(cell.type, cell.connections);
      const isClocked = arcs.length === 0 || 'WCLK' in cell.connections;
      for (const [pin, bits] of Object.entries(cell.connections)) {
        const isOutput = netlist.modules[cell.type].ports[pin].direction === 'output';
        for (const bit of bits) {
          const net = netOf(bit);
          if (isOutput) drivers.set(net, { scope, bit });
          else loads.set(net, (loads.get(net) ?? 0) + 1);
          if (!isOutput && isClocked && net !== CONSTANT) ends.push({ net, scope });
        }
      }
      for (const [bit, inputs, levels] of arcs) {
        drivers.set(netOf(bit), { scope, bit, inputs: inputs.map(netOf), levels });
      }
    }
  }

  const arrivals = new Map<number, Arrival>();
  function arrivalAt(net: number): Arrival {
    const { inputs = [], levels = 0 } = drivers.get(net) ?? {};
    const known = arrivals.get(net);
    if (known || inputs.length === 0) return known ?? { levels: 0, start: net };
    const [latest = { levels: 0, start: net }] = inputs
      .filter((input) => input !== CONSTANT)
      .map(arrivalAt)
      .sort((a, b) => b.levels - a.levels);
    const arrival = { levels: latest.levels + levels, start: latest.start };
    arrivals.set(net, arrival);
    return arrival;
  }

  function nameOf(net: number): string {
    const driver = drivers.get(net);
    if (!driver) return 'an input';
    return driver.scope.path + plainName(netName(driver.scope.module, driver.bit) ?? '(logic)');
  }

  const deepestPaths = worst(
    ends.map(({ net, scope }) => ({ ...arrivalAt(net), to: scope.path.slice(0, -1) })),
    ({ levels }) => levels,
    ({ to }) => to,
  ).map(({ start, to, levels }) => ({ from: nameOf(start), to, levels }));
  const busiestNets = worst(
    [...loads].filter(([net]) => !ignored.has(net)),
    ([, count]) => count,
    ([net]) => nameOf(net),
  ).map(([net, count]) => ({ net: nameOf(net), loads: count }));
  return {
    logicLevels: deepestPaths[0].levels,
    fanOut: busiestNets[0].loads,
    deepestPaths,
    busiestNets,
  };
}
