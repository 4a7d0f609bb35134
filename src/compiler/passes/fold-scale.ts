/** The hardware's softmax is in base 2 and has no factor on its scores, so Q's matmul takes both. */
import { type Graph, type Node, nodesOf, rewrite } from '../../ir/graph.js';

/** The matmul behind a Q or a K, if the host does not supply that tensor. */
export function projectionOf(tensor: Node): Node | undefined {
  const source = tensor.op === 'rope' ? tensor.inputs[0] : tensor;
  return source.op === 'linear' ? source : undefined;
}

export function foldScale(graph: Graph): Graph {
  // Linear attention's features take Q as it is.
  const scored = nodesOf(graph, 'attention').filter(
    ({ attention, inputs }) => attention.form !== 'linear' && projectionOf(inputs[0]),
  );
  const gains = new Map(scored.map(({ inputs, scale }) => [projectionOf(inputs[0]), scale]));
  const folded = new Set<Node>(scored);
  return rewrite(graph, (node, original) => {
    if (node.op === 'attention' && folded.has(original)) return { ...node, scale: Math.LN2 };
    const scale = gains.get(original);
    if (node.op !== 'linear' || scale === undefined) return node;
    return { ...node, gain: node.gain * scale * Math.LOG2E };
  });
}
