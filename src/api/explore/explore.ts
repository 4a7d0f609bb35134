/** Finds the designs that no other beats on both cycles and resources. */

import { type Fit, fitOf } from '../../analysis/estimate/fit.js';
import type { Task } from '../../analysis/estimate/rates.js';
import { checkDeviceMemory } from '../../compiler/device-memory.js';
import type { Device } from '../../frontend/spec/devices.js';
import type { Graph } from '../../ir/graph.js';
import { InputError } from '../../support/errors.js';
import { meter, type Progress } from '../../support/progress.js';
import { plural } from '../../support/wording.js';
import { estimateResources } from '../../target/area/estimate.js';
import { freeResources, RESOURCE_KINDS, type Resources } from '../../target/area/resources.js';
import type { Design, DesignSpec } from '../../target/design/design.js';
import { choiceOf, designsFor } from './choices.js';
import { Estimates } from './estimates.js';
import { type Demand, demandOf, leastCycles } from './least-cycles.js';

export interface Candidate {
  readonly design: Design;
  readonly cycles: number;
  readonly resources: Resources;
  readonly fit: Fit;
  /** Its shares of the device's resources, summed. Less of each is always a smaller size. */
  readonly size: number;
}

export interface Search {
  readonly spec: DesignSpec;
  readonly graph: Graph;
  readonly device: Device;
  readonly tasks: readonly Task[];
  /** Which of the designs that fit are wanted. */
  readonly accepts: (fit: Fit) => boolean;
}

/** A slower design is of interest only if it is this much smaller. */
const SMALLER_BY = 0.85;

/** Among the slower designs, a larger one is tried only if it might be this much faster. */
const FASTER_BY = 0.97;

/** Slower designs take ever longer to estimate. This much effort on them is about three seconds. */
const MOST_EFFORT = 6_000_000;

/** The search for the fastest ends here, even if the bound has not ruled out all the others. */
const MOST_FIRST_EFFORT = 5 * MOST_EFFORT;

/** A design is tried only if the effort that is left would do for this many like it. */
const CHANCES = 8;

interface Contender extends Omit<Candidate, 'cycles'> {
  readonly least: number;
}

/** The most promising come first. */
function contendersOf(
  { spec, graph, device, accepts }: Search,
  demands: readonly Demand[],
): Contender[] {
  const batchTokens = demands.reduce((most, { tokens }) => Math.max(most, tokens), 0);
  const free = freeResources(device);
  return designsFor(spec, graph, device, batchTokens)
    .flatMap((design) => {
      const fit = fitOf(design);
      if (!fit.fits || !accepts(fit)) return [];
      const resources = estimateResources(design);
      const size = RESOURCE_KINDS.reduce(
        (sum, kind) => sum + (resources[kind] && resources[kind] / free[kind]),
        0,
      );
      return { design, resources, fit, size, least: leastCycles(design, demands) };
    })
    .sort((a, b) => a.least - b.least || a.size - b.size);
}

/** Fewer lanes are never faster, so of designs that differ only in those, one is enough to try. */
function widest(contenders: readonly Contender[]): Contender[] {
  const arrayOf = ({ design }: Contender): string =>
    `${Object.values({ ...choiceOf(design), lanes: 0 })}`;
  const byLanes = contenders.toSorted((a, b) => a.design.lanes - b.design.lanes);
  const kept = new Set(
    new Map(byLanes.map((contender) => [arrayOf(contender), contender])).values(),
  );
  return contenders.filter((contender) => kept.has(contender));
}

/** Throws the reason why no design fits: the device's memory, or else its logic. */
function refuse(device: Device, contenders: readonly Contender[]): never {
  if (contenders.length > 0) checkDeviceMemory(contenders[0].design);
  throw new InputError(
    `No design for this model fits a ${device.name}; choose a larger device or budget, or a narrower model`,
  );
}

/** The better of a contender and the best so far. */
function pick(
  contender: Contender,
  best: Candidate | undefined,
  estimates: Estimates,
): Candidate | undefined {
  const cycles = estimates.rough(contender.design);
  if (cycles === undefined) return best;
  const isBetter = !best || (cycles - best.cycles || contender.size - best.size) < 0;
  return isBetter ? { ...contender, cycles } : best;
}

function fastest(
  contenders: readonly Contender[],
  estimates: Estimates,
  progress: Progress,
): Candidate | undefined {
  const tell = meter(progress, (done, total) => `${Math.floor((100 * done) / total)}% searched`);
  let best: Candidate | undefined;
  let untried = 0;
  for (const [index, contender] of contenders.entries()) {
    const toBeat = best?.cycles ?? Number.POSITIVE_INFINITY;
    if (contender.least > toBeat) break;
    const open = contenders.findLastIndex(({ least }) => least <= toBeat) + 1;
    tell(Math.max(index / open, estimates.effort / MOST_FIRST_EFFORT), 1);
    const effort = estimates.effort + CHANCES * estimates.effortFor(contender.design);
    if (best && effort > MOST_FIRST_EFFORT) untried++;
    else best = pick(contender, best, estimates);
  }
  if (untried > 0) {
    progress(
      `Warning: ${plural(untried, 'design')} would take too long to estimate, and one may be faster`,
    );
  }
  return best;
}

/** Undefined if there is none, or if the effort runs out before it is certain that none beats it. */
function nearlyFastest(
  contenders: readonly Contender[],
  estimates: Estimates,
  mostEffort: number,
): Candidate | undefined {
  const likely = contenders.filter(({ least }) => FASTER_BY * least <= contenders[0].least);
  let best: Candidate | undefined;
  for (const contender of [...likely.sort((a, b) => a.size - b.size), ...contenders]) {
    if (best && contender.least > best.cycles) continue;
    if (best && contender.size > best.size && contender.least > FASTER_BY * best.cycles) continue;
    if (estimates.effort + estimates.effortFor(contender.design) > mostEffort) return undefined;
    best = pick(contender, best, estimates);
  }
  return best;
}

/** Gives the fastest design, then a fast one that is clearly smaller, and so on. */
export function* fastestFirst(search: Search, progress: Progress): Generator<Candidate> {
  const demands = search.tasks.map((task) => demandOf(search.graph, task));
  const contenders = contendersOf(search, demands);
  const estimates = new Estimates(search.graph, search.tasks);
  let best = fastest(widest(contenders), estimates, progress);
  if (!best) refuse(search.device, contenders);
  let mostEffort: number | undefined;
  while (best) {
    yield { ...best, cycles: estimates.exact(best.design) };
    mostEffort ??= estimates.effort + MOST_EFFORT;
    const mostSize: number = SMALLER_BY * best.size;
    const smaller = contenders.filter(({ size }) => size <= mostSize);
    best = nearlyFastest(widest(smaller), estimates, mostEffort);
  }
}

/** The designs that leave room to route; or if there are none, those that fit at all. */
export const ROOM_TO_ROUTE: readonly Search['accepts'][] = [({ roomy }) => roomy, () => true];

/** Searches under the first of these limits that any design meets. */
export function* fastestWithin(
  search: Omit<Search, 'accepts'>,
  [accepts, ...looser]: readonly Search['accepts'][],
  progress: Progress,
): Generator<Candidate> {
  try {
    yield* fastestFirst({ ...search, accepts }, progress);
  } catch (error) {
    if (!(error instanceof InputError) || looser.length === 0) throw error;
    yield* fastestWithin(search, looser, progress);
  }
}
