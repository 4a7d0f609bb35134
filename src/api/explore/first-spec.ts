/** The spec that `init` writes. */
import { basename, dirname, isAbsolute, relative, resolve } from 'node:path';
import { outlineOf, tasksFor } from '../../analysis/estimate/estimate.js';
import { fitOf } from '../../analysis/estimate/fit.js';
import { RESERVED_WORDS } from '../../frontend/spec/reserved-words.js';
import { parseSpec } from '../../frontend/spec/spec.js';
import type { SpecInput } from '../../frontend/spec/spec-input.js';
import type { Progress } from '../../support/progress.js';
import type { Design } from '../../target/design/design.js';
import { openDesign } from '../open-design.js';
import { choiceOf } from './choices.js';
import { type Candidate, fastestWithin, ROOM_TO_ROUTE, type Search } from './explore.js';

const SMALL_MODEL = { kind: 'attention', heads: 4, dim: 64, tokens: 32 } as const;

/** A clearly smaller design is the better start, unless it is slower by more than this. */
const SLOWER_BY = 1.1;

/** The last part of a checkpoint's name, as an identifier. */
function nameFor(checkpoint: string): string {
  const words = basename(checkpoint)
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const name = words?.join('_') ?? 'net';
  const legal = /^\d/.test(name) || RESERVED_WORDS.has(name) ? `net_${name}` : name;
  return legal.slice(0, 40).replace(/_$/, '');
}

/** A folder is named from the spec's own, so that the two can move together. */
function placeFrom(specPath: string, place: string): string {
  if (!isAbsolute(place)) return place;
  const path = relative(dirname(resolve(specPath)), place);
  return path.startsWith('../') ? path : `./${path}`;
}

function modestChoice(search: Omit<Search, 'accepts'>, progress: Progress): Design {
  const limits: Search['accepts'][] = [({ tight }) => !tight, ...ROOM_TO_ROUTE];
  const quickEnough: Candidate[] = [];
  for (const candidate of fastestWithin(search, limits, progress)) {
    if (candidate.cycles > SLOWER_BY * (quickEnough[0] ?? candidate).cycles) break;
    quickEnough.push(candidate);
  }
  return quickEnough[quickEnough.length - 1].design;
}

export async function firstSpec(
  specPath: string,
  { checkpoint, device }: { checkpoint?: string; device?: string },
  progress: Progress,
): Promise<{ spec: SpecInput; design: Design }> {
  const model = checkpoint === undefined ? SMALL_MODEL : { checkpoint };
  const asked = parseSpec({ model, hardware: { device } }, '.', 'init');
  const { design: usual } = await openDesign(asked, progress);
  const { graph, shape } = usual;

  // The small model is for a first simulation, which takes only seconds at the default size.
  const tasks = tasksFor([outlineOf(shape, shape.tokens)]);
  const design =
    usual.device && (checkpoint || !fitOf(usual).fits)
      ? modestChoice({ spec: asked, graph, device: usual.device, tasks }, progress)
      : usual;

  const hardware = { device, clockMHz: device ? design.clockMHz : undefined, ...choiceOf(design) };
  if (asked.model.kind !== 'checkpoint') {
    return { design, spec: { name: 'demo', model: SMALL_MODEL, hardware } };
  }
  const place = asked.model.checkpoint;
  const named = { checkpoint: placeFrom(specPath, place) };
  return { design, spec: { name: nameFor(place), model: named, hardware } };
}
