/** A file's contents, in pieces that Node can take in one call. */
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { readRange } from './reading.js';

/** A file that may be too large for one array is a list of them. */
export type Contents = string | Uint8Array | readonly Uint8Array[];

/** The most that one call reads, writes or hashes. */
const MOST_AT_ONCE = 2 ** 26;

export function* piecesOf(contents: Contents): Generator<Uint8Array> {
  const whole = typeof contents === 'string' ? Buffer.from(contents) : contents;
  for (const chunk of whole instanceof Uint8Array ? [whole] : whole) {
    for (let start = 0; start < chunk.length; start += MOST_AT_ONCE) {
      yield chunk.subarray(start, start + MOST_AT_ONCE);
    }
  }
}

export function* piecesOnDisk(path: string): Generator<Uint8Array> {
  const { size } = statSync(path);
  for (let start = 0; start < size; start += MOST_AT_ONCE) {
    yield readRange(path, start, Math.min(MOST_AT_ONCE, size - start));
  }
}

export function hashOf(pieces: Iterable<Uint8Array>): string {
  const hash = createHash('sha256');
  for (const piece of pieces) hash.update(piece);
  return hash.digest('hex');
}
