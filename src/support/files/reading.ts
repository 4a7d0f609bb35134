/** Reading bytes, and refusing files that only stand for the real one. */
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { InputError } from '../errors.js';
import { describeBytes } from '../wording.js';
import { CAUSES, explainDiskError } from './disk-errors.js';
import { declareUse } from './protection.js';

/** A symbolic link to something that is not there. */
export function isBrokenLink(path: string): boolean {
  try {
    return !fs.existsSync(path) && fs.lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

function reading<Result>(path: string, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    throw explainDiskError(error, 'read', path);
  }
}

/** All reading of an input starts here. */
const statInput = (path: string): fs.Stats =>
  reading(path, () => {
    declareUse('read', path);
    return fs.statSync(path);
  });

/** No shell has seen a path that comes from a file or a quoted variable. */
export const expandHome = (path: string): string => path.replace(/^~(?=$|[/\\])/, homedir);

/** A pipe has no size, and cannot be read out of order. */
export function fileSize(path: string): number {
  const stats = statInput(path);
  if (stats.isFile()) return stats.size;
  const cause = stats.isDirectory() ? CAUSES.EISDIR : 'it is a pipe or a device; save it to a file';
  throw new InputError(`Cannot read ${path}: ${cause}`);
}

export const cutOff = (path: string): InputError =>
  new InputError(`${path} is cut off or damaged; download or save it again`);

/** The result has a buffer to itself, so it is aligned whatever `position` is. */
export function readRange(path: string, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(length);
  const descriptor = reading(path, () => fs.openSync(path, 'r'));
  try {
    for (let done = 0; done < length; ) {
      // One call takes a 32-bit length.
      const wanted = Math.min(length - done, 2 ** 30);
      const got = reading(path, () =>
        fs.readSync(descriptor, bytes, done, wanted, position + done),
      );
      if (got === 0) throw cutOff(path);
      done += got;
    }
    return bytes;
  } finally {
    fs.closeSync(descriptor);
  }
}

export const startsWith = (bytes: Buffer, signature: string): boolean =>
  bytes.toString('latin1', 0, signature.length) === signature;

export function refuseLfsPointer(start: Buffer, path: string): void {
  if (startsWith(start, 'version https://git-lfs')) {
    throw new InputError(`${path} is a Git LFS pointer, not the file itself; run git lfs pull`);
  }
}

/** What downloading the page about a file, or a proxy's notice, leaves under the file's name. */
export function refuseWebPage(start: string, path: string): void {
  if (/^\s*<(!doctype html|html)/i.test(start)) {
    throw new InputError(`${path} is a web page, not the file itself; download the raw file`);
  }
}

/** Reads to the end, or one byte past the limit: a pipe may have no end. */
function readStream(path: string, mostBytes: number): Buffer {
  // Memory that is never written to is never really taken.
  const bytes = Buffer.allocUnsafeSlow(mostBytes + 1);
  const descriptor = fs.openSync(path, 'r');
  try {
    let [length, got] = [0, 0];
    do {
      got = fs.readSync(descriptor, bytes, length, bytes.length - length, null);
      length += got;
    } while (got > 0 && length <= mostBytes);
    return bytes.subarray(0, length);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** All of a file or a pipe. */
export function readBytes(path: string, mostBytes: number): Buffer {
  const tooLarge = (amount: string): InputError =>
    new InputError(
      `${path} holds ${amount}, and the limit is ${describeBytes(mostBytes)}; ` +
        'check that it is the right file, or make it smaller',
    );
  const stats = statInput(path);
  if (stats.isFile() && stats.size > mostBytes) throw tooLarge(describeBytes(stats.size));
  const bytes = reading(path, () =>
    stats.isFile() ? fs.readFileSync(path) : readStream(path, mostBytes),
  );
  if (bytes.length > mostBytes) throw tooLarge('more');
  refuseLfsPointer(bytes, path);
  return bytes;
}
