/** Turns Yosys's count of each kind of cell into resources. */
import { type Resources, resourcesOf } from '../../target/area/resources.js';

type Cost = readonly [cell: RegExp, kind: keyof Resources, amount: number];

/** Shift registers and distributed RAM are made of LUTs, and count as the LUTs that they take. */
const COSTS: readonly Cost[] = [
  [/^(DSP48E[12]|MULT18X18D)$/, 'dsp', 1],
  [/^(LUT[1-6]|SRL16E|SRLC32E)$/, 'lut', 1],
  [/^(CCU2C|RAM64X1D|RAM128X1S)$/, 'lut', 2],
  [/^(RAM32M|RAM64M|RAM128X1D)$/, 'lut', 4],
  [/^TRELLIS_DPR16X4$/, 'lut', 6],
  [/^(RAM32M16|RAM64M8|RAM256X1D|RAM32X16DR8|RAM64X8SW)$/, 'lut', 8],
  [/^(FD[RSCP]E|TRELLIS_FF)$/, 'ff', 1],
  [/^(RAMB36E[12]|DP16KD|PDPW16KD)$/, 'bram', 1],
  [/^RAMB18E[12]$/, 'bram', 0.5],
  [/^URAM288$/, 'uram', 1],
];

export type CellCounts = Readonly<Record<string, number>>;

export const countResources = (cells: CellCounts): Resources =>
  resourcesOf((wanted) =>
    Object.entries(cells).reduce((sum, [name, count]) => {
      const [, kind, amount = 0] = COSTS.find(([cell]) => cell.test(name)) ?? [];
      return kind === wanted ? sum + count * amount : sum;
    }, 0),
  );
