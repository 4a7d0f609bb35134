/** How long the model and the estimate take on this machine. */
import { estimate, tasksFor } from '../src/analysis/estimate/estimate.js';
import { modelMachine } from '../src/analysis/sim/golden.js';
import type { Row, Section } from './table.js';
import { BERT, load, U280 } from './workloads.js';

function timed(work: string, mostSeconds: number, action: () => unknown): Row {
  const started = performance.now();
  action();
  const seconds = (performance.now() - started) / 1000;
  return {
    cells: [work, `${seconds.toFixed(2)} s`, `${mostSeconds} s`],
    met: seconds <= mostSeconds,
  };
}

export const software: Section = {
  title: 'Software (wall time)',
  header: ['BERT-Base, 128 tokens', 'Time', 'Goal'],
  async *rows(): AsyncIterable<Row> {
    const { design, workload, batch } = await load(BERT, U280, { kind: 'seed', seed: 1 });
    const { machine } = modelMachine({ design, workload });
    yield timed('The bit-accurate model, once loaded', 3, () => machine(batch.sequences, 'all'));
    yield timed('The estimate', 1, () => estimate(design, tasksFor(batch.sequences)));
  },
};
