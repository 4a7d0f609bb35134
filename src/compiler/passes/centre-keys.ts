import { type Graph, nodesOf, rewrite } from '../../ir/graph.js';

export function centreKeys(graph: Graph): Graph {
  const keys = new Set(
    nodesOf(graph, 'attention')
      .filter(({ attention }) => attention.form === 'softmax')
      .map(({ inputs }) => inputs[1]),
  );
  return rewrite(graph, (node, original) =>
    node.op === 'linear' && keys.has(original)
      ? { ...node, weights: { ...node.weights, bias: () => new Float32Array(node.width) } }
      : node,
  );
}
