/**
 * Chooses the tensors that take a Hadamard transform before they are rounded to blocks. It shares a
 * large channel out among its neighbours. Whatever such a tensor is multiplied by takes it too, so
 * each product stays what it was.
 */
import { type Graph, type Node, nodesOf, usersIn } from '../../ir/graph.js';

export function hadamardTensors(graph: Graph): Set<Node> {
  // The stage costs fabric, which pays only for the large channels of models with a gated FFN.
  if (nodesOf(graph, 'multiply').length === 0) return new Set();
  const usersOf = usersIn(graph);
  // An attend has no such stage, and a command that gathers moments cannot use it.
  const canTake = (tensor: Node): boolean =>
    tensor.op !== 'attention' &&
    tensor.op !== 'input' &&
    usersOf(tensor).every(({ op }) => op !== 'norm');
  const sources = nodesOf(graph, 'linear').map(({ inputs: [source] }) => source);
  const scored = nodesOf(graph, 'attention')
    .filter(({ attention }) => attention.form === 'softmax')
    .flatMap(({ inputs: [query, key] }) => [query, key]);
  return new Set([...sources.filter(canTake), ...scored]);
}
