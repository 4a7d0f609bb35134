/** Rounds a network's weights into the image that each engine reads. */

import type { Network } from '../ir/network.js';
import { InputError } from '../support/errors.js';
import type { Design } from '../target/design/design.js';
import type { Spread } from '../target/design/geometry.js';
import { type LineMemory, NORM_LINES, WIDE_LINES } from '../target/isa/memory.js';
import { mantissaLines, WeightImage } from '../target/isa/weights.js';
import { toFactor } from '../target/numerics/fixed.js';
import { quantiseFp4 } from '../target/numerics/fp4.js';
import { packFactor } from '../target/numerics/lanes.js';
import type { Finder, LinearPlacement, NormPlacement } from './builder.js';
import type { Program } from './program.js';
import { roundLinear } from './rounded-linear.js';
import { toWideChecked } from './wide-range.js';

function found<T>(find: Finder<T>, network: Network, label: string): T {
  const tensor = find(network);
  if (!tensor) throw new Error(`the network has no weights for "${label}", though its shape does`);
  return tensor;
}

interface Lane {
  readonly engine: number;
  /** Counted from the first that was asked for. */
  readonly column: number;
  readonly lane: number;
  readonly index: number;
}

/** The lanes of some columns that are not padding, in the tensor's own order. */
function lanesOf(
  { engines, rows }: Design,
  spread: Spread,
  first: number,
  columns: number,
): Lane[] {
  const lanes: Lane[] = [];
  for (let column = 0; column < columns; column++) {
    for (let engine = 0; engine < engines; engine++) {
      for (let lane = 0; lane < rows; lane++) {
        const index = spread.indexOf(engine, first + column, lane);
        if (index >= 0) lanes.push({ engine, column, lane, index });
      }
    }
  }
  return lanes.sort((a, b) => a.index - b.index);
}

function writeLinear(
  design: Design,
  network: Network,
  placement: LinearPlacement,
  segments: readonly LineMemory[],
): void {
  const { engines, rows, weightFormat } = design;
  const { label, input, gain, hadamard, stream } = placement;
  const lanes = lanesOf(design, placement.output, placement.firstColumn, stream.columns);
  if (lanes.length === 0) return;
  const linear = roundLinear(design, label, found(placement.find, network, label), {
    gain,
    hadamard,
    quantise: weightFormat.fp4 ? quantiseFp4 : undefined,
    first: lanes[0].index,
    end: lanes[lanes.length - 1].index + 1,
  });
  const inputBlocks = Array.from({ length: input.depth }, (_, k) =>
    Int32Array.from({ length: rows }, (_, row) =>
      input.indexOf(k % engines, Math.floor(k / engines), row),
    ),
  );
  // A square has as many lines of mantissas as a block has bytes.
  const block = new Int8Array(mantissaLines(weightFormat, rows));

  for (const { engine, column, lane, index } of lanes) {
    const { bytes } = segments[engine];
    for (let k = 0; k < input.depth; k++) {
      const { exponents, mantissas } = stream.locate(column, k);
      bytes[exponents * rows + lane] = linear.block(index, inputBlocks[k], block);
      bytes.set(block, mantissas * rows + lane * block.length);
    }
    if (placement.dropsBias) continue;
    segments[engine].wide(stream.lines + column * WIDE_LINES)[lane] = linear.bias(index);
  }
}

function writeNorm(
  design: Design,
  network: Network,
  { label, find }: NormPlacement,
  segments: readonly LineMemory[],
): void {
  const { hidden } = design.geometry;
  const norm = found(find, network, label);
  const gamma = norm.gamma();
  const beta = norm.beta();
  for (const { engine, column, lane, index } of lanesOf(design, hidden, 0, hidden.columns)) {
    const factor = toFactor(gamma[index]);
    if (!factor) {
      throw new InputError(
        `${label} gamma[${index}]: ${gamma[index]} is not a number below 2^17; repair the weights`,
      );
    }
    const wide = toWideChecked(beta[index], design.fractionBits, () => `${label} beta[${index}]`);
    segments[engine].wide(column * NORM_LINES)[lane] = packFactor(factor);
    segments[engine].wide(column * NORM_LINES + WIDE_LINES)[lane] = wide;
  }
}

export function buildImages(design: Design, program: Program, network: Network): WeightImage[] {
  const images = Array.from({ length: design.engines }, () => new WeightImage(design.rows));
  for (const placement of program.placements) {
    const segments = images.map((image) => image.append(placement.lines));
    if (placement.kind === 'linear') writeLinear(design, network, placement, segments);
    else writeNorm(design, network, placement, segments);
  }
  return images;
}
