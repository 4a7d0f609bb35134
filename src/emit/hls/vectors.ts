/** The weights and inputs that a kernel's bench reads. */
import type { Graph } from '../../ir/graph.js';
import type { Sequence } from '../../ir/sequence.js';
import type { Shape } from '../../ir/shape.js';
import type { Files } from '../../support/templates.js';
import { type Part, STORED_FORMATS, store, VECTOR_FILES } from '../vectors/stored.js';
import type { HlsDesign } from './design.js';
import { weightsFile } from './weights.js';

/** From [positions, heads * headDim] to [heads, positions, headDim], as PyTorch has them. */
export function splitHeads(rows: Float32Array, heads: number, headDim: number): Float32Array {
  const positions = rows.length / (heads * headDim);
  const split = new Float32Array(rows.length);
  for (let row = 0; row < positions * heads; row++) {
    const [position, head] = [Math.floor(row / heads), row % heads];
    const values = rows.subarray(row * headDim, (row + 1) * headDim);
    split.set(values, (head * positions + position) * headDim);
  }
  return split;
}

function coreInputs(
  { heads, kvHeads, headDim }: Shape,
  sequences: readonly Sequence[],
): Uint8Array {
  const partsOf = ({ keep, keyKeep, hidden, keys, values }: Required<Sequence>): Part[] => [
    keep.length,
    keyKeep.length,
    keyKeep,
    keep,
    splitHeads(hidden, heads, headDim),
    splitHeads(keys, kvHeads, headDim),
    splitHeads(values, kvHeads, headDim),
  ];
  return store(STORED_FORMATS.hlsCoreInputs, [
    ...[heads, kvHeads, headDim, sequences.length],
    ...(sequences as Required<Sequence>[]).flatMap(partsOf),
  ]);
}

export function hlsVectors(design: HlsDesign, graph: Graph, sequences: readonly Sequence[]): Files {
  if (design.shape.core) {
    return new Map([[VECTOR_FILES.hlsInputs, coreInputs(design.shape, sequences)]]);
  }
  const inputs = store(STORED_FORMATS.hlsInputs, [
    design.shape.dim,
    sequences.length,
    ...sequences.flatMap(({ keep, hidden }) => [keep.length, keep, hidden]),
  ]);
  return new Map([
    [VECTOR_FILES.hlsWeights, weightsFile(design, graph)],
    [VECTOR_FILES.hlsInputs, inputs],
  ]);
}
