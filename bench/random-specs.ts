/** Seeded specs over every shape and hardware key, small enough to build in seconds. */

import { randomSequence } from '../src/frontend/random.js';
import { parseSpec, type Spec } from '../src/frontend/spec/spec.js';
import type { Sequence } from '../src/ir/sequence.js';

export class Dice {
  private readonly random: (index: number) => number;
  private rolls = 0;

  constructor(seed: number) {
    this.random = randomSequence(seed, 'dice');
  }

  /** From 0 up to, but not including, 1. */
  share(): number {
    return this.random(this.rolls++);
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.share() * (most - least + 1));
  }

  pick<T>(...choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }
}

export function randomSpec(dice: Dice): Spec {
  const heads = dice.between(1, 6);
  const tokens = dice.between(1, 96);
  const rows = dice.pick(4, 8, 8, 16, 32);
  const common = { heads, dim: heads * dice.between(2, 40), tokens, seed: dice.between(0, 999) };
  const block = {
    kind: 'block',
    ffn: dice.between(1, 300),
    layers: dice.between(1, 3),
    activation: dice.pick('relu', 'gelu', 'gelu-tanh'),
    normFirst: dice.pick(false, true),
    finalNorm: dice.pick(false, true),
  };
  const hardware = {
    device: dice.pick(undefined, undefined, 'kv260'),
    engines: dice.between(1, rows === 32 ? 2 : 4),
    rows,
    cols: dice.pick(4, 8, 16, 32),
    pack: dice.pick(false, true),
    tokenTile: dice.pick(undefined, undefined, dice.between(rows, 80)),
    busBits: dice.pick(undefined, 64, 128, 256, 512),
    memory: dice.pick(
      undefined,
      undefined,
      { latency: dice.between(1, 200) },
      { bytesPerCycle: dice.between(2, 40) },
    ),
  };
  const model = { ...common, ...dice.pick<object>({ kind: 'attention' }, block, block) };
  return parseSpec({ model, hardware, numerics: { fractionBits: dice.between(8, 20) } }, '.');
}

/** Up to five sequences: whole, cut short, or with holes that hold NaN. */
export function randomBatch(dice: Dice, tokens: number, dim: number): Sequence[] {
  return Array.from({ length: dice.between(1, 5) }, () => {
    const kept = dice.pick(1, 1, 0.7);
    const length = dice.pick(tokens, dice.between(1, tokens));
    const keep = Uint8Array.from({ length }, () => Number(dice.share() < kept));
    const valueAt = (index: number): number =>
      keep[Math.floor(index / dim)] ? 4 * dice.share() - 2 : Number.NaN;
    return {
      keep,
      hidden: Float32Array.from({ length: length * dim }, (_, index) => valueAt(index)),
    };
  });
}
