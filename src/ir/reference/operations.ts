/** The operations of a transformer on row-major float32 matrices, with sums in double precision. */
import type { Activation, BlockShape, Linear, Norm } from '../network.js';

export type RowOperation = (rows: Float32Array) => Float32Array;

const TILE_ROWS = 4;
const TILE_OUTPUTS = 3;

/**
 * The dot products of four rows with three weight rows: as many sums as stay in registers.
 * Past the end of either matrix its last row is used again.
 */
function multiplyTile(
  sums: Float64Array,
  rows: Float32Array,
  a: number,
  weight: Float32Array,
  p: number,
  inputs: number,
): void {
  const b = Math.min(a + inputs, rows.length - inputs);
  const c = Math.min(b + inputs, rows.length - inputs);
  const d = Math.min(c + inputs, rows.length - inputs);
  const q = Math.min(p + inputs, weight.length - inputs);
  const r = Math.min(q + inputs, weight.length - inputs);
  let ap = 0;
  let aq = 0;
  let ar = 0;
  let bp = 0;
  let bq = 0;
  let br = 0;
  let cp = 0;
  let cq = 0;
  let cr = 0;
  let dp = 0;
  let dq = 0;
  let dr = 0;
  for (let k = 0; k < inputs; k++) {
    const wp = weight[p + k];
    const wq = weight[q + k];
    const wr = weight[r + k];
    const xa = rows[a + k];
    ap += xa * wp;
    aq += xa * wq;
    ar += xa * wr;
    const xb = rows[b + k];
    bp += xb * wp;
    bq += xb * wq;
    br += xb * wr;
    const xc = rows[c + k];
    cp += xc * wp;
    cq += xc * wq;
    cr += xc * wr;
    const xd = rows[d + k];
    dp += xd * wp;
    dq += xd * wq;
    dr += xd * wr;
  }
  sums.set([ap, aq, ar, bp, bq, br, cp, cq, cr, dp, dq, dr]);
}

/** Reads the layer's weights once, however often the result is called. */
export function affine(layer: Linear): RowOperation {
  const { inputs, outputs } = layer;
  const weight = layer.weight();
  const bias = layer.bias();
  const sums = new Float64Array(TILE_ROWS * TILE_OUTPUTS);
  return (rows) => {
    const count = rows.length / inputs;
    const result = new Float32Array(count * outputs);
    for (let left = 0; left < outputs; left += TILE_OUTPUTS) {
      for (let top = 0; top < count; top += TILE_ROWS) {
        multiplyTile(sums, rows, top * inputs, weight, left * inputs, inputs);
        for (let i = 0; i < Math.min(TILE_ROWS, count - top); i++) {
          for (let j = 0; j < Math.min(TILE_OUTPUTS, outputs - left); j++) {
            result[(top + i) * outputs + left + j] = sums[i * TILE_OUTPUTS + j] + bias[left + j];
          }
        }
      }
    }
    return result;
  };
}

export function normalisation(norm: Norm, { norm: kind, normEps }: BlockShape): RowOperation {
  const gamma = norm.gamma();
  const beta = norm.beta();
  const dim = gamma.length;
  return (rows) => {
    const result = new Float32Array(rows.length);
    for (let at = 0; at < rows.length; at += dim) {
      const row = rows.subarray(at, at + dim);
      const mean = kind === 'rms' ? 0 : row.reduce((sum, x) => sum + x, 0) / dim;
      const variance = row.reduce((sum, x) => sum + (x - mean) ** 2, 0) / dim;
      const scale = 1 / Math.sqrt(variance + normEps);
      for (let i = 0; i < dim; i++) result[at + i] = (row[i] - mean) * scale * gamma[i] + beta[i];
    }
    return result;
  };
}

export const add = (a: Float32Array, b: Float32Array): Float32Array => a.map((x, i) => x + b[i]);

/** Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7. */
function erf(x: number): number {
  const t = 1 / (1 + 0.3275911 * Math.abs(x));
  const series =
    t *
    (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (t * 1.061405429 - 1.453152027))));
  return Math.sign(x) * (1 - series * Math.exp(-x * x));
}

export const ACTIVATIONS: Readonly<Record<Activation, (x: number) => number>> = {
  relu: (x) => Math.max(x, 0),
  gelu: (x) => (x * (1 + erf(x / Math.SQRT2))) / 2,
  silu: (x) => x / (1 + Math.exp(-x)),
  'gelu-tanh': (x) => (x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)))) / 2,
};
