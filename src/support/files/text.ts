/** Text files as editors and shells save them. */
import { isUtf8 } from 'node:buffer';
import { InputError } from '../errors.js';
import { LIMITS } from '../limits.js';
import { readBytes, startsWith } from './reading.js';

export interface Text {
  /** With no byte-order mark, and every line end as a line feed. */
  readonly text: string;
  /** The bytes are not Unicode, and were taken for Windows-1252. */
  readonly guessed: boolean;
}

function detectEncoding(bytes: Buffer): string {
  if (startsWith(bytes, '\xff\xfe')) return 'utf-16le';
  if (startsWith(bytes, '\xfe\xff')) return 'utf-16be';
  // Without a mark, UTF-16 shows itself by the zero half of most characters.
  const sample = bytes.subarray(0, 4096);
  const zeros = [0, 0];
  for (const [index, byte] of sample.entries()) if (byte === 0) zeros[index % 2]++;
  const [big, little] = zeros;
  if (Math.abs(little - big) > sample.length / 4) return little > big ? 'utf-16le' : 'utf-16be';
  return isUtf8(bytes) ? 'utf-8' : 'windows-1252';
}

const notText = (path: string): InputError =>
  new InputError(`${path} is not text in UTF-8 or UTF-16; save it as UTF-8`);

/** For a file whose meaning lies in its ASCII, so that comments in any code page do no harm. */
export function readLooseText(path: string, mostBytes: number): Text {
  const bytes = readBytes(path, mostBytes);
  const encoding = detectEncoding(bytes);
  const decoder = new TextDecoder(encoding, { fatal: true });
  let text: string;
  try {
    // Unless it streams, Node 20 decodes Windows-1252 as Latin-1, which loses curly quotes.
    text = decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    throw notText(path);
  }
  if (text.includes('\0')) throw notText(path);
  return { text: text.replace(/\r\n?/g, '\n'), guessed: encoding === 'windows-1252' };
}

/** What another script, or UTF-8 with a bad byte in it, looks like in Windows-1252. */
const GARBLED = /\P{ASCII}{5}|[ÂÃ][\xa1-\xbf]|â€|ï»¿/u;

export function readText(path: string, mostBytes: number = LIMITS.textFileBytes): Text {
  const read = readLooseText(path, mostBytes);
  if (read.guessed && GARBLED.test(read.text)) throw notText(path);
  return read;
}
