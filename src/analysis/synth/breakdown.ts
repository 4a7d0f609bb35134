/** Where the area goes in a netlist that is not flattened. */
import type { Resources } from '../../target/area/resources.js';
import { type CellCounts, countResources } from './cells.js';
import { type Module, type Netlist, plainName, submodule } from './netlist.js';

export interface ModuleArea {
  /** Its instance names from the top down, as in `engine/vector/softmax`. */
  readonly path: string;
  readonly instances: number;
  /** Of all those instances, with everything inside them. */
  readonly resources: Resources;
}

/** How many instances there are of each module. */
type Group = Map<Module, number>;

function groupsIn(netlist: Netlist, parents: Group): Map<string, Group> {
  const groups = new Map<string, Group>();
  for (const [parent, count] of parents) {
    for (const [instance, cell] of Object.entries(parent.cells)) {
      const module = submodule(netlist, cell);
      if (!module) continue;
      const name = plainName(instance);
      const group = groups.get(name) ?? new Map();
      groups.set(name, group.set(module, (group.get(module) ?? 0) + count));
    }
  }
  return groups;
}

function cellsIn(netlist: Netlist, group: Group, cells: Record<string, number> = {}): CellCounts {
  for (const [module, count] of group) {
    for (const cell of Object.values(module.cells)) {
      if (!submodule(netlist, cell)) cells[cell.type] = (cells[cell.type] ?? 0) + count;
    }
  }
  for (const inner of groupsIn(netlist, group).values()) cellsIn(netlist, inner, cells);
  return cells;
}

export const countCells = (netlist: Netlist, top: Module): CellCounts =>
  cellsIn(netlist, new Map([[top, 1]]));

/** Each module is followed by those inside it, the largest first. */
export function areaByModule(netlist: Netlist, top: Module): ModuleArea[] {
  const below = (above: string, parents: Group): ModuleArea[] =>
    [...groupsIn(netlist, parents)]
      .map(([name, group]) => ({ name, group, resources: countResources(cellsIn(netlist, group)) }))
      .sort((a, b) => b.resources.lut - a.resources.lut)
      .flatMap(({ name, group, resources }) => [
        { path: above + name, instances: [...group.values()].reduce((a, b) => a + b), resources },
        ...below(`${above}${name}/`, group),
      ]);
  return below('', new Map([[top, 1]]));
}
