/** Runs that end by themselves, one that stalls, and those after it, cycle by cycle. */
import type { Case, Values } from './unit-bench.js';

export const PATIENCE_BITS = 3;
const PATIENCE = 2 ** PATIENCE_BITS;
const QUIET = { rst_i: 0, start_i: 0, moving_i: 0, finished_i: 0 };

const hold = (cycles: number, inputs: Values, stalled = 0, done = 0): Case[] =>
  Array(cycles).fill([
    { ...QUIET, ...inputs },
    { stalled_o: -stalled, done_o: -done },
  ]);

const reset: Case[] = [[{ ...QUIET, rst_i: 1 }, {}], ...hold(2 * PATIENCE, {})];

const slowRun = [
  ...hold(1, { start_i: 1 }),
  ...[1, 2, 3].flatMap(() => [...hold(PATIENCE - 1, {}), ...hold(1, { moving_i: 1 })]),
  ...hold(1, { finished_i: 1 }, 0, 1),
  ...hold(2 * PATIENCE, {}),
];

/** Done comes once, and not again when the memory answers at last. */
const givingUp = [
  ...hold(1, {}, 1),
  ...hold(1, {}, 1, 1),
  ...hold(2 * PATIENCE, { moving_i: 1, finished_i: 1 }, 1),
];

export const watchdogCases = (): Case[] => [
  ...reset,
  ...slowRun,
  ...hold(1, { start_i: 1 }),
  ...hold(PATIENCE + 2, {}),
  ...givingUp,
  ...hold(1, { start_i: 1 }, 1),
  ...givingUp,
  ...reset,
  ...slowRun,
];
