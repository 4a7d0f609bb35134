/** Inputs from a seed alone, for when the user gives none. */

import { type RandomSequence, randomSequence } from '../../frontend/random.js';
import type { Workload } from '../../frontend/workload.js';
import { allKept, type Sequence, type SparseLayout } from '../../ir/sequence.js';
import { mostKeys, type Shape } from '../../ir/shape.js';
import { embedImage, embedTokens, type Tokens } from './embed.js';
import type { Batch } from './inputs.js';

export const uniform = (random: RandomSequence, count: number, reach: number): Float32Array =>
  new Float32Array(count).map((_, index) => reach * (2 * random(index) - 1));

/** This reach gives a variance of one. */
export const UNIT_REACH = Math.sqrt(3);

/** The diagonal, and half of the other blocks. */
function seededLayout(shape: Shape, seed: number): SparseLayout | undefined {
  const { sparseBlock } = shape.attention;
  if (!sparseBlock) return undefined;
  const [queryBlocks, keyBlocks] = [shape.tokens, mostKeys(shape)].map((count) =>
    Math.ceil(count / sparseBlock),
  );
  const random = randomSequence(seed, 'layout');
  const grid = Uint8Array.from({ length: queryBlocks * keyBlocks }, (_, index) =>
    Number(Math.floor(index / keyBlocks) === index % keyBlocks || random(index) < 0.5),
  );
  return { queryBlocks, keyBlocks, grids: [grid] };
}

function seededCore(
  shape: Shape,
  draw: (tensor: string) => RandomSequence,
): Omit<Sequence, 'keep' | 'hidden'> {
  const keyValues = mostKeys(shape) * shape.kvHeads * shape.headDim;
  return {
    keyKeep: allKept(mostKeys(shape)),
    keys: uniform(draw(' keys'), keyValues, UNIT_REACH),
    values: uniform(draw(' values'), keyValues, UNIT_REACH),
    outputGradient: shape.core?.backward
      ? uniform(draw(' gradient'), shape.tokens * shape.dim, UNIT_REACH)
      : undefined,
  };
}

/** `length` shortens a text, to leave room for what is generated. */
export function seededBatch(
  { embedding, network: { shape } }: Workload,
  seed: number,
  count = 1,
  length = shape.tokens,
): Batch {
  const prompts: Tokens[] = [];
  function sequenceOf(index: number): Sequence {
    const draw = (tensor = ''): RandomSequence => randomSequence(seed, `input ${index}${tensor}`);
    if (embedding.kind === 'image') {
      const { channels, height, width } = embedding.geometry;
      return embedImage(embedding, shape, uniform(draw(), channels * height * width, 1));
    }
    if (embedding.kind === 'text') {
      const random = draw();
      const ids = Array.from({ length }, (_, at) =>
        Math.floor(random(at) * embedding.words.entries),
      );
      prompts.push({ ids, keep: allKept(length) });
      return embedTokens(embedding, shape, prompts[index]);
    }
    const rows = {
      keep: allKept(shape.tokens),
      hidden: uniform(draw(), shape.tokens * shape.dim, UNIT_REACH),
    };
    return shape.core ? { ...rows, ...seededCore(shape, draw) } : rows;
  }
  const layout = seededLayout(shape, seed);
  const sequences = Array.from({ length: count }, (_, index) => ({ ...sequenceOf(index), layout }));
  return { sequences, prompts, warnings: [] };
}
