/** A result that saturation or underflow spoils is a fault, with a remedy that works. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gaussian, relativeError } from '../../bench/attention-accuracy.js';
import { RangeFault, run } from '../../src/index.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { seededTensors } from '../support/checkpoint.js';
import { scratchFolder } from '../support/checkpoint-runs.js';
import { attnforgeJson, specFile } from '../support/cli.js';

const BIASED = { kind: 'attention', dim: 32, heads: 2, tokens: 8 } as const;

function unbiased(ofScores = 1, ofValues = 1) {
  const tensors = seededTensors({ in_proj_weight: [96, 32], 'out_proj.weight': [32, 32] });
  const { data } = tensors.get('in_proj_weight');
  data.set(data.map((value, at) => value * (at < 64 * 32 ? ofScores : ofValues)));
  const weights = join(scratchFolder(), 'unbiased.safetensors');
  writeTensors(weights, tensors);
  return { ...BIASED, weights };
}

const inputOf = (size: number) => ({
  hidden_states: { shape: [1, 8, 32], data: gaussian('x', 256).map((value) => value * size) },
});

const faultOf = (spec: Parameters<typeof run>[0], input: object) =>
  run(spec, { input }).then(
    () => expect.unreachable('it gave a result'),
    (error) => {
      expect(error).toBeInstanceOf(RangeFault);
      return error.message as string;
    },
  );

describe.each([
  [3e4, /^Saturation in layer 0 (value|attention|output)/],
  [2e-4, /^Underflow in input, layer 0 output/],
])('an input of size %d', (size, cause) => {
  // Small weights keep the scores of a large input ordinary.
  const modelOf = () => unbiased(Math.min(1, 1 / size), size > 1 ? 4 : 1);
  const input = inputOf(size);

  test('is a fault that names the tensor, and fraction bits that give the right answer', async () => {
    const model = modelOf();
    const message = await faultOf({ model }, input);
    expect(message).toMatch(cause);
    const fractionBits = Number(/set numerics.fractionBits to (\d+)$/.exec(message)?.[1]);
    const got = await run({ model, numerics: { fractionBits } }, { input });
    const want = await run({ model }, { input, on: 'reference' });
    expect(relativeError(got.tensors.output.data, want.tensors.output.data)).toBeLessThan(0.03);
  });

  test('makes run exit 1 with no output, while accuracy and report finish', async () => {
    const [path, output, page] = ['x.npz', 'y.npz', 'page.html'].map((name) =>
      join(scratchFolder(), name),
    );
    writeTensors(path, new Map(Object.entries(input)));
    const words = [specFile({ model: modelOf() }), '--input', path];
    const ran = await attnforgeJson(['run', ...words, '--output', output]);
    expect(ran).toMatchObject({ exitCode: 1, error: expect.stringMatching(cause) });
    expect(existsSync(output)).toBe(false);
    const { exitCode, saturation, underflow } = await attnforgeJson(['accuracy', ...words]);
    expect(exitCode).toBe(0);
    expect([...saturation, ...underflow]).not.toEqual([]);
    expect((await attnforgeJson(['report', ...words, '--out', page])).exitCode).toBe(0);
  });
});

test('where the fraction bits that fit still give a poor answer, the message says so', async () => {
  expect(await faultOf({ model: unbiased() }, inputOf(400))).toMatch(
    /^Saturation in layer 0 attention.*fractionBits to \d+\. Rounding still leaves .*% from float/,
  );
});

test('where no fraction bits will do, the message says so', async () => {
  expect(await faultOf({ model: unbiased() }, inputOf(1e-9))).toMatch(
    /no numerics.fractionBits .* rescale/,
  );
});

test.each([
  ['an input of zeros', unbiased, 0],
  ['a tiny input beside biases', () => BIASED, 1e-6],
])('%s spoils nothing, and is no fault', async (_, modelOf, size) => {
  expect((await run({ model: modelOf() }, { input: inputOf(size) })).saturated).toBe(false);
});
