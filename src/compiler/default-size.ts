/** The array that a spec gets if it names a device and leaves the array's size out. */
import type { HardwareSpec } from '../frontend/spec/spec.js';
import { unlessRefused } from '../support/errors.js';
import { isTight, placeOnDies } from '../target/area/placement.js';
import type { Design } from '../target/design/design.js';
import { halvings, laneCounts, SHORTEST_SIDE } from '../target/design/sizes.js';

/** The RAM is left out, since the model and the tile decide that. */
const hasRoom = (design: Design): boolean =>
  !design.device ||
  !placeOnDies(design, design.device).loads.some(
    (load) => isTight(load) && ['lut', 'ff', 'dsp'].includes(load.kind),
  );

/** Ever smaller arrays. `rows` is the last size to shrink, since it changes the results. */
function* smallerThan(usual: Design, given: HardwareSpec): Generator<HardwareSpec> {
  for (const rows of halvings(usual.rows, SHORTEST_SIDE)) {
    for (const cols of halvings(rows, Math.max(SHORTEST_SIDE, rows / 4))) {
      for (const lanes of given.lanes ? [given.lanes] : laneCounts(rows)) {
        for (const pack of given.pack === undefined ? [false, true] : [given.pack]) {
          yield { ...given, engines: usual.engines, rows, cols, lanes, pack };
        }
      }
    }
  }
}

/** The usual size if that leaves room to route, or else the nearest that does, if any. */
export function withRoomToRoute(
  given: HardwareSpec,
  resolve: (hardware: HardwareSpec) => Design,
): Design {
  const usual = resolve(given);
  if (given.rows || given.cols || hasRoom(usual)) return usual;
  for (const hardware of smallerThan(usual, given)) {
    const design = unlessRefused(() => resolve(hardware));
    if (design && hasRoom(design)) return design;
  }
  return usual;
}
