/** The part of Yosys's `write_json` format that is read here. */

/** A net's number within its module, or a constant. */
export type Bit = number | string;

export interface Cell {
  readonly type: string;
  readonly connections: Readonly<Record<string, readonly Bit[]>>;
}

export interface Module {
  readonly attributes: Readonly<Record<string, unknown>>;
  readonly ports: Readonly<Record<string, { direction: string; bits: readonly Bit[] }>>;
  readonly cells: Readonly<Record<string, Cell>>;
  readonly netnames: Readonly<Record<string, { hide_name: number; bits: readonly Bit[] }>>;
}

export interface Netlist {
  readonly modules: Readonly<Record<string, Module>>;
}

/** The module that a cell instantiates, unless that is one of the chip's primitives. */
export function submodule({ modules }: Netlist, { type }: Cell): Module | undefined {
  const module = modules[type];
  return module && !module.attributes.blackbox && !module.attributes.whitebox ? module : undefined;
}

/** The same for all the instances of a loop: `g_lane[3].u_scale` and `u_engine2` lose their numbers. */
export const plainName = (instance: string): string =>
  instance.replace(/\bg_\w+(\[\d+\])?\.|\[\d+\]|\bu_|(?<=engine|link|gmem)\d+/g, '');

/** A name for one of a module's nets, a register's if it has one. */
export function netName({ netnames }: Module, bit: Bit): string | undefined {
  const names = Object.keys(netnames).filter(
    (name) => !netnames[name].hide_name && netnames[name].bits.includes(bit),
  );
  return names.find((name) => name.endsWith('_q')) ?? names[0];
}
