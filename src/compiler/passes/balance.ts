/**
 * Evens out the channels that share a block, from the weights alone. A Llama carries a few channels
 * that are tens of times the rest, and each makes its whole block coarse. Multiplying a channel where
 * it is made, and dividing the weights that read it, leaves the mathematics as it was.
 */
import {
  type Graph,
  type Linear,
  type Node,
  type Norm,
  nodesOf,
  rewrite,
  usersIn,
} from '../../ir/graph.js';
import { eachRow } from '../../ir/slabs.js';

/** Gains are relative to the median channel's. The upper limit costs one bit of the wide range. */
const GAIN = { least: 1 / 16, most: 2 };

/** One number for each channel. */
type Channels = Float64Array;

const sum = (values: Channels): number => values.reduce((total, value) => total + value, 0);

interface Survey {
  /** For each input, the sum of its squared weights. */
  readonly sensitivity: Channels;
  /** For each input, the sum of its weights. */
  readonly totals: Channels;
  /** Each output's variance, if the inputs are independent. */
  readonly variances: Channels;
}

function survey(linear: Linear, inputVariances: Channels): Survey {
  const sensitivity = new Float64Array(linear.inputs);
  const totals = new Float64Array(linear.inputs);
  const variances = new Float64Array(linear.outputs);
  eachRow(linear, (row, output) => {
    let variance = 0;
    for (let i = 0; i < row.length; i++) {
      const square = row[i] * row[i];
      sensitivity[i] += square;
      totals[i] += row[i];
      variance += square * inputVariances[i];
    }
    variances[output] = variance;
  });
  return { sensitivity, totals, variances };
}

/** Rounding costs least when a channel and the weights that read it are equally far from usual. */
function gainsFor(variances: Channels, sensitivity: Channels): Channels {
  // Square roots are exact in every JavaScript engine, so the images are too.
  const ideal = sensitivity.map((weight, i) => Math.sqrt(Math.sqrt(weight / variances[i])));
  const isUsable = (gain: number): boolean => gain > 0 && Number.isFinite(gain);
  const sorted = ideal.filter(isUsable).sort();
  const median = sorted[sorted.length >> 1];
  return ideal.map((gain) =>
    isUsable(gain) ? Math.min(Math.max(gain / median, GAIN.least), GAIN.most) : 1,
  );
}

function normVariances(norm: Norm, stream: Channels): Channels {
  const gamma = norm.gamma();
  const mean = sum(stream) / stream.length;
  return stream.map((variance, i) => gamma[i] * gamma[i] * (mean > 0 ? variance / mean : 1));
}

const times = (values: Float32Array, gains: Channels): Float32Array =>
  values.map((value, i) => value * gains[i]);

const amplifiedNorm = (norm: Norm, gains: Channels): Norm => ({
  gamma: () => times(norm.gamma(), gains),
  beta: () => times(norm.beta(), gains),
});

/** The layer for inputs that come multiplied by `inputGains`, and outputs that are to be. */
function rescaled(linear: Linear, inputGains: Channels, outputGains?: Channels): Linear {
  const { inputs, outputs } = linear;
  return {
    inputs,
    outputs,
    weight(first = 0, end = outputs): Float32Array {
      const rows = linear.weight(first, end);
      const scaled = new Float32Array(rows.length);
      for (let start = 0, output = first; output < end; start += inputs, output++) {
        const gain = outputGains?.[output] ?? 1;
        for (let i = 0; i < inputs; i++)
          scaled[start + i] = (rows[start + i] * gain) / inputGains[i];
      }
      return scaled;
    },
    bias: () => (outputGains ? times(linear.bias(), outputGains) : linear.bias()),
  };
}

export function balance(graph: Graph): Graph {
  if (nodesOf(graph, 'multiply').length === 0) return graph;
  const usersOf = usersIn(graph);
  const variances = new Map<Node, Channels>();
  const surveys = new Map<Node, Survey>();
  for (const node of graph.nodes) {
    const [a, b] = node.inputs.map((input) => variances.get(input) as Channels);
    if (node.op === 'linear') surveys.set(node, survey(node.weights, a));
    variances.set(
      node,
      node.op === 'linear'
        ? (surveys.get(node) as Survey).variances
        : node.op === 'norm'
          ? normVariances(node.weights, a)
          : node.op === 'add'
            ? a.map((v, i) => v + b[i])
            : node.op === 'multiply'
              ? a.map((v, i) => v * b[i])
              : node.op === 'activation'
                ? a
                : new Float64Array(node.width),
    );
  }
  const gains = new Map<Node, Channels>();
  for (const node of graph.nodes) {
    if ((node.op !== 'norm' && node.op !== 'multiply') || node === graph.outputs.hidden) continue;
    const reader = usersOf(node).find(({ name }) =>
      ['value', 'up', 'down', 'token head'].includes(name),
    ) as Node;
    const { sensitivity, totals } = surveys.get(reader) as Survey;
    const spread =
      reader === graph.outputs.tokenLogits
        ? sensitivity.map((squares, i) => squares - (totals[i] * totals[i]) / reader.width)
        : sensitivity;
    gains.set(
      node.op === 'multiply' ? node.inputs[1] : node,
      gainsFor(variances.get(node) as Channels, spread),
    );
    if (node.op === 'multiply') gains.set(node, gains.get(node.inputs[1]) as Channels);
  }
  return rewrite(graph, (node, original) => {
    const own = gains.get(original);
    if (node.op === 'norm' && own) return { ...node, weights: amplifiedNorm(node.weights, own) };
    const source = gains.get(original.inputs[0] as Node);
    return node.op === 'linear' && source
      ? { ...node, weights: rescaled(node.weights, source, own) }
      : node;
  });
}
