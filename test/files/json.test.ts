import { expect, test } from 'vitest';
import { z } from 'zod';
import { readJson } from '../../src/support/files/json.js';
import { refusal, scratchFile } from '../support/checkpoint-runs.js';

test("reads Python's NaN and Infinity as no number, except inside strings", () => {
  const path = scratchFile('x.json', String.raw`[NaN, "a \" NaN\\", -Infinity]`);
  expect(readJson(path, z.unknown())).toEqual(['NaN', 'a " NaN\\', -Infinity]);
});

test('names each key that is missing or of another type', async () => {
  const path = scratchFile('x.json', '{ "a": { "b": "one" } }');
  const schema = z.object({ a: z.object({ b: z.number() }), c: z.string() });
  const message = await refusal(() => readJson(path, schema));
  expect(message).toContain('a.b: "one" is not a valid number');
  expect(message).toContain('c is missing');
});
