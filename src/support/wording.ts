/** Pieces of the messages that tell a user what is wrong with a key and how to put it right. */
import { InputError } from './errors.js';

const LONGEST_SHOWN = 80;
const MOST_PROBLEMS_SHOWN = 20;

/** A user's value, short enough for one line. */
export function show(value: unknown): string {
  if (typeof value === 'object' && value !== null) {
    return Array.isArray(value) ? 'a list' : 'a mapping';
  }
  const text = typeof value === 'string' ? JSON.stringify(value) : String(value);
  return text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}...` : text;
}

/** "a, b or c". */
export function either(choices: readonly (string | number)[]): string {
  if (choices.length < 2) return choices.join('');
  return `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`;
}

/** "a, b, c and 7 more". */
export function some(names: readonly string[], most = 4): string {
  const rest = names.length - most;
  return names.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export const plural = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Drops what people vary without meaning to: case and word separators. */
export const fold = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, '');

/** Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. */
function editDistance(a: string, b: string): number {
  const costs = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const replaced = costs[i - 1][j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swappable = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const swapped = swappable ? costs[i - 2][j - 2] + 1 : replaced;
      row.push(Math.min(costs[i - 1][j] + 1, row[j - 1] + 1, replaced, swapped));
    }
    costs.push(row);
  }
  return costs[a.length][b.length];
}

/** The candidate that `word` is most likely a slip for, if any is close. */
export function closest(word: string, candidates: readonly string[]): string | undefined {
  const typed = fold(word.slice(0, LONGEST_SHOWN));
  const ranked = candidates
    .map((candidate) => ({ candidate, distance: editDistance(typed, fold(candidate)) }))
    .filter(({ candidate, distance }) => distance <= Math.max(1, candidate.length / 3))
    .sort((a, b) => a.distance - b.distance);
  return ranked[0]?.candidate;
}

/** Reports all problems at once, so that they can be mended in one go. */
export function problemsIn(subject: string, problems: readonly string[]): InputError {
  const lines = [...new Set(problems)];
  if (lines.length === 1) return new InputError(`${subject}: ${lines[0]}`);
  const shown = lines.slice(0, MOST_PROBLEMS_SHOWN);
  if (shown.length < lines.length) shown.push(`and ${lines.length - shown.length} more`);
  return new InputError([`${subject} has ${lines.length} problems:`, ...shown].join('\n  '));
}

export const count = (value: number): string => Math.round(value).toLocaleString('en-US');

/** To that many digits, and never with an exponent: 7,120 and 0.00712. */
export const significant = (value: number, digits = 3): string =>
  value.toLocaleString('en-US', {
    minimumSignificantDigits: digits,
    maximumSignificantDigits: digits,
  });

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export const signedPercent = (share: number): string =>
  `${share < 0 ? '' : '+'}${(100 * share).toFixed(2)}%`;

export const describeBytes = (bytes: number): string =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 2 ** 10)} KB` : `${Math.ceil(bytes / 2 ** 20)} MB`;
