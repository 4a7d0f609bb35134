/** Builds a graph, one call for each operation. */
import {
  type AttentionNode,
  type Graph,
  type GraphOutputs,
  type InputNode,
  inputOf,
  type Linear,
  type Node,
  type NormNode,
  nodesBehind,
  nodesOf,
  type RotationsNode,
} from './graph.js';
import type { Activation, Shape } from './shape.js';

export type NormSettings = Pick<NormNode, 'weights' | 'centres' | 'epsilon'>;

/** `scale` defaults to 1 / sqrt(headDim). */
export type AttentionSettings = Pick<
  AttentionNode,
  'heads' | 'kvHeads' | 'headDim' | 'attention' | 'mixers' | 'backward'
> & { readonly scale?: number };

interface Extent {
  /** The longest sequence. */
  readonly tokens: number;
  /** The most keys, where those are an input. */
  readonly keys?: number;
  /** `tokenLogits` predicts the next token. */
  readonly isLanguageModel?: boolean;
}

/**
 * Whether to centre a language model's head. Its common part comes from beta, which only a
 * LayerNorm has.
 */
const isCentred = ({ inputs: [source] }: Node): boolean => source?.op === 'norm' && source.centres;

function shapeOf(graph: Omit<Graph, 'shape'>, { tokens, keys, isLanguageModel }: Extent): Shape {
  // One schedule serves every layer, so their attention is alike.
  const [{ heads, kvHeads, headDim, attention, backward = false }] = nodesOf(graph, 'attention');
  const { hidden, tokenLogits } = graph.outputs;
  return {
    dim: hidden.width,
    heads,
    kvHeads,
    headDim,
    tokens,
    layers: graph.layerResults.length,
    attention,
    core: inputOf(graph, 'keys') && { keys: keys ?? tokens, backward },
    frequencies: nodesOf(graph, 'rotations')[0]?.frequencies,
    patchWidth: inputOf(graph, 'patches')?.width,
    tokenLabels: tokenLogits?.width,
    language: tokenLogits && isLanguageModel ? { centred: isCentred(tokenLogits) } : undefined,
  };
}

export class GraphBuilder {
  private layer?: number;
  private readonly layerResults: Node[] = [];

  input(tensor: InputNode['tensor'], width: number): Node {
    const name = tensor === 'hidden' ? 'input' : tensor;
    return { op: 'input', name, width, inputs: [], tensor };
  }

  rotations(frequencies: readonly number[]): RotationsNode {
    const width = 2 * frequencies.length;
    return { op: 'rotations', name: 'rotations', width, inputs: [], frequencies };
  }

  /** Takes `x` through `count` layers. */
  stack(x: Node, count: number, layer: (x: Node, index: number) => Node): Node {
    let result = x;
    for (let index = 0; index < count; index++) {
      this.layer = index;
      result = layer(result, index);
      this.layerResults.push(result);
    }
    this.layer = undefined;
    return result;
  }

  linear(name: string, x: Node, weights: Linear): Node {
    return { op: 'linear', ...this.named(name, weights.outputs), inputs: [x], weights, gain: 1 };
  }

  norm(name: string, x: Node, settings: NormSettings): Node {
    return { op: 'norm', ...this.named(name, x.width), inputs: [x], ...settings };
  }

  rope(x: Node, rotations: RotationsNode): Node {
    return { op: 'rope', ...this.named(`rotated ${x.name}`, x.width), inputs: [x, rotations] };
  }

  attention(query: Node, key: Node, value: Node, settings: AttentionSettings): Node {
    const { scale = 1 / Math.sqrt(settings.headDim) } = settings;
    const inputs = [query, key, value] as const;
    return { ...settings, op: 'attention', ...this.named('attention', query.width), inputs, scale };
  }

  add(name: string, a: Node, b: Node): Node {
    return { op: 'add', ...this.named(name, a.width), inputs: [a, b] };
  }

  /** `gate` is rounded to a multiplier's 18 bits. */
  multiply(name: string, gate: Node, x: Node): Node {
    return { op: 'multiply', ...this.named(name, x.width), inputs: [gate, x] };
  }

  activation(name: string, x: Node, activation: Activation): Node {
    return { op: 'activation', ...this.named(name, x.width), inputs: [x], activation };
  }

  finish(outputs: GraphOutputs, extent: Extent): Graph {
    const graph = { nodes: nodesBehind(outputs), outputs, layerResults: this.layerResults };
    return { ...graph, shape: shapeOf(graph, extent) };
  }

  private named(name: string, width: number): Pick<Node, 'name' | 'layer' | 'width'> {
    return { name, layer: this.layer, width };
  }
}
