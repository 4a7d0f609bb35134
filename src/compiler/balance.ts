/**
 * Evens out the channels that share a block, from the weights alone. A Llama carries a few channels
 * that are tens of times the rest, and each makes its whole block coarse. Multiplying a channel where
 * it is made, and dividing the weights that read it, leaves the mathematics as it was.
 */
import type { BlockWeights, Layer, Linear, Network, Norm } from '../ir/network.js';
import { eachRow } from './slabs.js';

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

/** Q and K read the large channels heavily, as a bias, so only V tells how exact each must be. */
function balancedAttention(layer: Layer, norm: Norm, stream: Channels): [Layer, Norm] {
  const variances = normVariances(norm, stream);
  const gains = gainsFor(variances, survey(layer.value, variances).sensitivity);
  const [query, key, value] = [layer.query, layer.key, layer.value].map((linear) =>
    rescaled(linear, gains),
  );
  return [{ ...layer, query, key, value }, amplifiedNorm(norm, gains)];
}

/** Also gives the variance that the FFN adds to each channel of the stream. */
function balancedFfn(block: Required<BlockWeights>, stream: Channels): [BlockWeights, Channels] {
  const variances = normVariances(block.ffnNorm, stream);
  const [gate, up] = [survey(block.gate, variances), survey(block.up, variances)];
  const innerVariances = up.variances.map((variance, i) => variance * gate.variances[i]);
  const down = survey(block.down, innerVariances);
  const gains = gainsFor(variances, up.sensitivity);
  const innerGains = gainsFor(innerVariances, down.sensitivity);
  const balanced = {
    ...block,
    ffnNorm: amplifiedNorm(block.ffnNorm, gains),
    gate: rescaled(block.gate, gains),
    up: rescaled(block.up, gains, innerGains),
    down: rescaled(block.down, innerGains),
  };
  return [balanced, down.variances];
}

function balancedHead(head: Linear, norm: Norm, stream: Channels): [Linear, Norm] {
  const variances = normVariances(norm, stream);
  const { sensitivity, totals } = survey(head, variances);
  // An error that moves all logits alike changes no probability.
  const spread = sensitivity.map((squares, i) => squares - (totals[i] * totals[i]) / head.outputs);
  const gains = gainsFor(variances, spread);
  return [rescaled(head, gains), amplifiedNorm(norm, gains)];
}

/**
 * For a network with norms first and a gated FFN. How large each channel of the residual
 * stream grows is guessed from what the FFNs write to it; counting attention too guesses worse.
 */
export function balance(network: Network): Network {
  let stream: Channels = new Float64Array(network.shape.dim);
  const layers = network.layers.map((layer) => {
    const block = layer.block as Required<BlockWeights>;
    const [attention, attentionNorm] = balancedAttention(layer, block.attentionNorm, stream);
    const [ffn, added] = balancedFfn(block, stream);
    stream = stream.map((variance, i) => variance + added[i]);
    return { ...attention, block: { ...ffn, attentionNorm } };
  });
  if (!network.shape.language) return { ...network, layers };
  const { tokenHead: head, finalNorm } = network as Required<Network>;
  const [tokenHead, headNorm] = balancedHead(head, finalNorm, stream);
  return { ...network, layers, tokenHead, headNorm };
}
