/** Text files as editors and shells save them. Every line end arrives as a line feed. */
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { InputError } from '../errors.js';
import { LIMITS } from '../limits.js';
import { readBytes } from './reading.js';

/** What a byte that is no part of any character becomes, where it is let through. */
export const STRAY = '\ufffd';

/** A byte-order mark overrides `encoding`. Node's own decoder misreads Windows-1252. */
const decode = (bytes: Buffer, encoding: string, fatal: boolean): string =>
  new TextDecoder(getBOMEncoding(bytes) ?? encoding, { fatal })
    .decode(bytes)
    .replace(/\r\n?/g, '\n');

/** Undefined unless every byte is part of a character, and none is a zero, as in binary data. */
function decodeExactly(bytes: Buffer, encoding: string): string | undefined {
  try {
    const text = decode(bytes, encoding, true);
    return text.includes('\0') ? undefined : text;
  } catch (error) {
    if (error instanceof TypeError) return undefined;
    throw error;
  }
}

/** For a file that is Unicode by its format, such as JSON or a vocabulary. */
export function readText(path: string, mostBytes: number = LIMITS.textFileBytes): string {
  const text = decodeExactly(readBytes(path, mostBytes), 'utf-8');
  if (text === undefined) throw new InputError(`${path} is not text in UTF-8; save it as UTF-8`);
  return text;
}

const ENCODING_EXAMPLES = 'windows-1252, windows-1250, gbk, shift_jis or utf-16le';

/** For the user's own texts, whose encoding they may state. */
export function readUserText(path: string, encoding = 'utf-8'): string {
  // The standard gives that name to encodings that it has withdrawn.
  if ((normalizeEncoding(encoding) ?? 'replacement') === 'replacement') {
    throw new InputError(
      `--encoding: ${encoding} is not known; use a name such as ${ENCODING_EXAMPLES}`,
    );
  }
  const text = decodeExactly(readBytes(path, LIMITS.textFileBytes), encoding);
  if (text !== undefined) return text;
  throw new InputError(
    `${path} is not text in ${encoding.toUpperCase()}; save it as UTF-8, ` +
      `or name its encoding with --encoding, such as ${ENCODING_EXAMPLES}`,
  );
}

/**
 * For a file whose meaning lies in its ASCII, so that comments in any code page do no harm: their
 * bytes become `STRAY`. It starts in ASCII too, so, as YAML specifies, a zero there marks UTF-16.
 */
export function readLooseText(path: string, mostBytes: number = LIMITS.textFileBytes): string {
  const bytes = readBytes(path, mostBytes);
  return decode(bytes, ['utf-16be', 'utf-16le'][bytes.indexOf(0)] ?? 'utf-8', false);
}
