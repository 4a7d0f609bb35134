/** The cycles of many designs for one piece of work, with a count of the effort that they took. */

import { estimateCycles } from '../../analysis/estimate/estimate.js';
import type { Task } from '../../analysis/estimate/rates.js';
import { fitsDeviceMemory } from '../../compiler/device-memory.js';
import { firstLayers, type Graph } from '../../ir/graph.js';
import { unlessRefused } from '../../support/errors.js';
import { type Design, withGraph } from '../../target/design/design.js';
import { type Demand, demandOf, effortOf } from './least-cycles.js';

/** A rough figure takes one layer and then two. */
const SAMPLED_LAYERS = 3;

/** Some of the work, whose cycles count `weight` times in the whole. */
interface Sample {
  readonly tasks: readonly Task[];
  readonly demands: readonly Demand[];
  readonly weight: number;
}

/** The middle step of decoding stands for them all. */
function samplesOf(graph: Graph, all: readonly Task[]): Sample[] {
  const sample = (tasks: readonly Task[], weight: number): Sample => ({
    tasks,
    demands: tasks.map((task) => demandOf(graph, task)),
    weight,
  });
  const steps = all.filter(({ batch }) => batch[0].past);
  const prompts = sample(
    all.filter(({ batch }) => !batch[0].past),
    1,
  );
  return steps.length > 0 ? [prompts, sample([steps[steps.length >> 1]], steps.length)] : [prompts];
}

function extrapolate(design: Design, tasks: readonly Task[]): number {
  const { shape } = design;
  if (shape.layers <= SAMPLED_LAYERS) return estimateCycles(design, tasks);
  const [one, two] = [1, 2].map((layers) =>
    estimateCycles(withGraph(design, firstLayers(design.graph, layers)), tasks),
  );
  return one + (shape.layers - 1) * (two - one);
}

export class Estimates {
  effort = 0;
  private readonly known = new Map<Design, number | undefined>();
  private readonly samples: readonly Sample[];

  constructor(
    graph: Graph,
    private readonly tasks: readonly Task[],
  ) {
    this.samples = samplesOf(graph, tasks);
  }

  /** What `rough` would add to the effort. */
  effortFor(design: Design): number {
    if (this.known.has(design)) return 0;
    const layers = Math.min(design.shape.layers, SAMPLED_LAYERS);
    return this.total(({ demands }) => effortOf(design, demands, layers));
  }

  /** Takes every layer to cost what the second does. Undefined if the model cannot run. */
  rough(design: Design): number | undefined {
    if (!this.known.has(design)) {
      const cycles = unlessRefused(() =>
        fitsDeviceMemory(design)
          ? this.total(({ tasks, weight }) => weight * extrapolate(design, tasks))
          : undefined,
      );
      if (cycles !== undefined) this.effort += this.effortFor(design);
      this.known.set(design, cycles);
    }
    return this.known.get(design);
  }

  /** What `estimate` gives. */
  exact(design: Design): number {
    const { layers } = design.shape;
    if (layers <= SAMPLED_LAYERS && this.samples.length === 1) return this.rough(design) as number;
    this.effort += this.total(({ demands, weight }) => weight * effortOf(design, demands, layers));
    return estimateCycles(design, this.tasks);
  }

  private total(amount: (sample: Sample) => number): number {
    return this.samples.reduce((sum, sample) => sum + amount(sample), 0);
  }
}
