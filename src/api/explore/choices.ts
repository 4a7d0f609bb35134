/** The hardware that is worth trying for a model on a device. */

import { resolveDesign } from '../../compiler/design.js';
import type { Device } from '../../frontend/spec/devices.js';
import type { Graph } from '../../ir/graph.js';
import type { Shape } from '../../ir/shape.js';
import { unlessRefused } from '../../support/errors.js';
import { LIMITS } from '../../support/limits.js';
import { freeResources } from '../../target/area/resources.js';
import { type Design, type DesignSpec, longestLoop } from '../../target/design/design.js';
import { laneCounts, SHORTEST_SIDE } from '../../target/design/sizes.js';

export type Choice = Pick<Design, 'engines' | 'rows' | 'cols' | 'lanes' | 'pack' | 'tokenTile'>;

export const choiceOf = ({ engines, rows, cols, lanes, pack, tokenTile }: Design): Choice => ({
  engines,
  rows,
  cols,
  lanes,
  pack,
  tokenTile,
});

const doublings = (from: number, most: number): number[] =>
  from > most ? [] : [from, ...doublings(2 * from, most)];

const SHORTEST_TILE = 16;

/** All the tokens at once, or one sequence's, or a power of two that is fewer. */
function tilesFor(shape: Shape, batchTokens: number, rows: number): number[] {
  const sequence = longestLoop(shape);
  const whole = Math.max(sequence, batchTokens);
  const tiles = new Set([...doublings(Math.max(rows, SHORTEST_TILE), whole), sequence, whole]);
  return [...tiles].filter((tile) => tile <= LIMITS.tokenTile);
}

function* choices({ shape, nodes }: Graph, device: Device, batchTokens: number): Generator<Choice> {
  const widest = Math.max(...nodes.map(({ width }) => width));
  const sides = doublings(SHORTEST_SIDE, LIMITS.arraySide);
  const dsps = freeResources(device).dsp;
  for (const pack of device.family === 'ultrascale+' ? [true, false] : [false]) {
    for (const rows of sides) {
      // An engine with no head and no column would idle.
      const useful = Math.max(shape.heads, shape.core ? 0 : Math.ceil(widest / rows));
      for (const cols of sides) {
        const affordable = (dsps * (pack ? 2 : 1)) / (rows * cols);
        const most = Math.min(useful, affordable, LIMITS.engines);
        for (let engines = 1; engines <= most; engines++) {
          for (const tokenTile of tilesFor(shape, batchTokens, rows)) {
            yield { engines, rows, cols, lanes: rows, pack, tokenTile };
          }
        }
      }
    }
  }
}

/** Each has the rest of the spec's hardware: its clock, bus and memory. */
export function designsFor(
  spec: DesignSpec,
  graph: Graph,
  device: Device,
  batchTokens: number,
): Design[] {
  return [...choices(graph, device, batchTokens)].flatMap((choice) => {
    const hardware = { ...spec.hardware, device, ...choice };
    const design = unlessRefused(() => resolveDesign({ ...spec, hardware }, graph));
    return design ? laneCounts(design.rows).map((lanes) => ({ ...design, lanes })) : [];
  });
}
