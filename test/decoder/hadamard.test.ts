import { expect, test } from 'vitest';
import { planProgram } from '../../src/compiler/program.js';
import { randomSequence } from '../../src/frontend/random.js';
import { quantiseWeights, quantiseWide } from '../../src/target/numerics/blocks.js';
import {
  HADAMARD_EXPONENT,
  hadamardWeights,
  hadamardWide,
} from '../../src/target/numerics/hadamard.js';
import { tinyDecoder } from '../support/decoders.js';
import { designOf } from '../support/problems.js';

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

test('a dot product is the same when both of its sides are transformed', () => {
  const wide = Int32Array.of(400, -8, 12, 0, 4, 4, -1200, 36);
  const weights = Float64Array.of(1, 2, -3, 5, 0.5, 7, 11, -13);
  const want = dot(wide, weights);
  hadamardWide(wide);
  hadamardWeights(weights);
  expect(dot(wide, weights) * 2 ** HADAMARD_EXPONENT).toBe(want);
});

test('a lone value is shared out among its four lanes, and no others', () => {
  const wide = Int32Array.of(0, 0, 0, 400, 0, 0, 0, 0);
  hadamardWide(wide);
  expect([...wide]).toEqual([100, -100, -100, 100, 0, 0, 0, 0]);
});

test('the ends of the wide range stay inside it', () => {
  const [most, least] = [2 ** 31 - 1, -(2 ** 31)];
  const wide = Int32Array.of(most, least, most, least, least, least, least, least);
  hadamardWide(wide);
  expect([...wide]).toEqual([-1, most, 0, 0, least, 0, 0, 0]);
});

/** Of rounded dot products of 32 values, where one channel is ten times the rest on both sides. */
function roundingError(transforms: boolean): number {
  const random = randomSequence(1, 'hadamard');
  const [left, right] = [new Int8Array(32), new Int8Array(32)];
  let drawn = 0;
  const value = (_, lane) => (2 * random(drawn++) - 1) * (lane === 5 ? 10 : 1);
  const errors = Array.from({ length: 2000 }, () => {
    const wide = Int32Array.from(left, (...place) => 2 ** 14 * value(...place));
    const weights = Float64Array.from(right, value);
    const want = dot(wide, weights);
    if (transforms) hadamardWide(wide);
    if (transforms) hadamardWeights(weights);
    const exponent = quantiseWide(wide, left, 0) + quantiseWeights(weights, right);
    return dot(left, right) * 2 ** (exponent + (transforms ? HADAMARD_EXPONENT : 0)) - want;
  });
  return Math.hypot(...errors);
}

test('a large channel costs less once it is shared out', () => {
  expect(roundingError(true)).toBeLessThan(0.7 * roundingError(false));
});

async function transformedSteps(name: string): Promise<string[]> {
  const { commands, origins } = planProgram(
    await designOf({ model: { checkpoint: tinyDecoder(name) } }),
  );
  const steps = origins.filter((_, index) => commands[index].gather === 'hadamard');
  return [...new Set(steps.map(({ label }) => label.replace(/layer \d+ /, '')))];
}

test('a Llama transforms Q, K and the inputs of its products but one; GPT-2 does not', async () => {
  expect(await transformedSteps('llama')).toEqual([
    'attention norm',
    'key',
    'query',
    'FFN norm',
    'up',
    'final norm for the head reload',
  ]);
  expect(await transformedSteps('gpt2')).toEqual([]);
});
