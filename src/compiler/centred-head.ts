/**
 * An output head that survives rounding. GPT-2's last norm has a few huge gains and its vocabulary
 * rows a large common part; in blocks, those would drown all that tells one token from another.
 */
import type { Linear, Network, Norm } from '../ir/network.js';
import { eachRow } from './slabs.js';

/** Each row is less the mean row, and that is one more output, which the host adds to the others. */
function centredHead(tokenHead: Linear, finalNorm: Norm): Linear {
  const { inputs, outputs: labels } = tokenHead;
  const [gamma, beta] = [finalNorm.gamma(), finalNorm.beta()];
  const mean = new Float64Array(inputs);
  const offsets = new Float64Array(labels + 1);
  eachRow(tokenHead, (row, label) => {
    for (let i = 0; i < inputs; i++) {
      mean[i] += row[i] / labels;
      offsets[label] += row[i] * beta[i];
    }
  });
  const meanOffset = mean.reduce((sum, value, i) => sum + value * beta[i], 0);
  const bias = tokenHead.bias();

  return {
    inputs,
    outputs: labels + 1,
    weight(first = 0, end = labels + 1): Float32Array {
      const rows = new Float32Array((end - first) * inputs);
      rows.set(tokenHead.weight(first, Math.min(end, labels)));
      for (let start = 0, label = first; label < end; start += inputs, label++) {
        for (let i = 0; i < inputs; i++) {
          rows[start + i] = (label < labels ? rows[start + i] - mean[i] : mean[i]) * gamma[i];
        }
      }
      return rows;
    },
    bias: () =>
      Float32Array.from(offsets, (offset, label) =>
        label < labels ? offset - meanOffset + bias[label] : meanOffset,
      ),
  };
}

/** The head takes over the last norm's gamma and beta. */
export function centreHead(network: Network): Network {
  const { shape, tokenHead, finalNorm } = network as Required<Network>;
  const headNorm: Norm = {
    gamma: () => new Float32Array(shape.dim).fill(1),
    beta: () => new Float32Array(shape.dim),
  };
  return { ...network, tokenHead: centredHead(tokenHead, finalNorm), headNorm };
}
