/** Finds a graph's parts by their names, and states the simplest form of attention. */
import { type Graph, labelOf, nodesOf } from '../../src/ir/graph.js';

export function linearIn(graph: Graph, name: string, layer = 0) {
  const found = nodesOf(graph, 'linear').find((node) => labelOf(node) === labelOf({ name, layer }));
  if (!found) throw new Error(`the graph has no ${name}`);
  return found.weights;
}

/** The four layers of the first attention. */
export const projectionsIn = (graph: Graph) => ({
  query: linearIn(graph, 'query'),
  key: linearIn(graph, 'key'),
  value: linearIn(graph, 'value'),
  output: linearIn(graph, 'output'),
});

export const PLAIN_ATTENTION = { form: 'softmax', causal: false, threePass: false } as const;
