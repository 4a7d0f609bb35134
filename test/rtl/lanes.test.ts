/** The suite's designs and the random specs hold narrow pipelines to the model. */
import { expect, it } from 'vitest';
import { refusal } from '../support/checkpoint-runs.js';
import { designOf } from '../support/problems.js';

const specWith = (lanes?: number) => ({
  model: { kind: 'attention', heads: 2, dim: 8, tokens: 5 },
  hardware: { engines: 1, rows: 8, cols: 8, lanes },
});

it('are one for each row unless stated, and are no concern of a program', async () => {
  const [usual, narrow] = [await designOf(specWith()), await designOf(specWith(2))];
  expect([usual.lanes, narrow.lanes]).toEqual([8, 2]);
  expect(narrow.signature).toBe(usual.signature);
});

it.each([
  [16, "hardware.lanes: 16 is more than the array's 8 rows"],
  [3, 'hardware.lanes'],
  [0, 'hardware.lanes'],
])('cannot be %i', async (lanes, message) => {
  expect(await refusal(() => designOf(specWith(lanes)))).toContain(message);
});
