/**
 * Reads a zip one member at a time, so that a member's header can be judged before the rest of it
 * is expanded. Names are only names: no member is ever written to disk.
 */
import { crc32 } from 'node:zlib';
import type { Entry, RandomAccessReader, ZipFile } from 'yauzl';
import { InputError } from '../errors.js';
import { LIMITS } from '../limits.js';
import { describeBytes } from '../wording.js';
import type { ByteSource } from './npy.js';
import { cutOff, fileSize, readRange } from './reading.js';
import { fflate, yauzl } from './zip-libraries.js';

export const ZIP_MAGIC = 'PK';

const [STORED, DEFLATED] = [0, 8];

/** How much of a member is read at once. Deflate expands it at most a thousandfold. */
const PIECE_BYTES: Readonly<Record<number, number>> = { [STORED]: 2 ** 20, [DEFLATED]: 2 ** 13 };

/** A larger member is checked before it is given memory, so that damage costs none. */
const CHECKED_FIRST_BYTES = 2 ** 27;

type Callback<Value> = (error: Error | null, value: Value) => void;

/** It calls back at once, so that yauzl does too. */
function blockingReader(path: string, size: number): RandomAccessReader {
  return new (class extends yauzl().RandomAccessReader {
    override read(
      into: Buffer,
      at: number,
      length: number,
      from: number,
      done: Callback<number>,
    ): void {
      if (from + length > size) throw cutOff(path);
      done(null, readRange(path, from, length).copy(into, at));
    }
  })();
}

/** No answer means that yauzl found a fault. */
function answerOf<Value>(subject: string, ask: (callback: Callback<Value>) => void): Value {
  let answer: Value | undefined;
  ask((_error, value) => {
    answer = value;
  });
  if (answer === undefined) throw cutOff(subject);
  return answer;
}

function readEntries(path: string, zip: ZipFile): Entry[] {
  const directoryStart = Number(zip.readEntryCursor);
  // A damaged entry shows itself by not arriving.
  zip.on('error', () => {});
  const entries: Entry[] = [];
  while (entries.length < zip.entryCount) {
    entries.push(
      answerOf(path, (done) => zip.once('entry', (entry) => done(null, entry)).readEntry()),
    );
    if (Number(zip.readEntryCursor) - directoryStart > LIMITS.headerBytes) {
      throw new InputError(
        `${path} has a directory over the limit of ${LIMITS.headerBytes} bytes; ` +
          'save only the tensors that are needed',
      );
    }
  }
  return entries;
}

function memberSource(path: string, zip: ZipFile, entry: Entry): ByteSource {
  const { uncompressedSize: size, compressedSize, compressionMethod: method } = entry;
  const subject = `${entry.fileNameRaw} in ${path}`;
  if (entry.isEncrypted() || !(method in PIECE_BYTES)) {
    throw new InputError(
      `${subject} is encrypted, or compressed by a method that NumPy does not write; ` +
        'save it with numpy.savez',
    );
  }
  const { fileDataStart } = answerOf<{ fileDataStart: number }>(subject, (done) =>
    zip.readLocalFileHeader(entry, { minimal: true }, done),
  );

  /** Gives `take` the member's bytes in order, until it has had `wanted`. A whole member is checked. */
  function expand(wanted: number, take: (piece: Uint8Array, position: number) => void): void {
    let [position, checksum] = [0, 0];
    function pass(piece: Uint8Array): void {
      if (position + piece.length > size) throw cutOff(subject);
      take(piece, position);
      position += piece.length;
      if (piece.length > 0) checksum = crc32(piece, checksum);
    }
    const inflate = new (fflate().Inflate)(pass);
    for (let at = 0; at < compressedSize && position < wanted; at += PIECE_BYTES[method]) {
      const packed = readRange(
        path,
        fileDataStart + at,
        Math.min(PIECE_BYTES[method], compressedSize - at),
      );
      try {
        if (method === STORED) pass(packed);
        else inflate.push(packed, at + packed.length === compressedSize);
      } catch {
        throw cutOff(subject);
      }
    }
    if (position < wanted || (position === size && checksum !== entry.crc32)) throw cutOff(subject);
  }

  function copy(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(end - start);
    expand(end, (piece, position) => {
      const part = piece.subarray(Math.max(start - position, 0), end - position);
      if (part.length > 0) bytes.set(part, Math.max(position - start, 0));
    });
    return bytes;
  }

  return {
    subject,
    size,
    start: (length) => copy(0, Math.min(length, size)),
    range(start, end) {
      // NumPy writes nothing after an array, and the checksum is of the whole member.
      if (end !== size) throw cutOff(subject);
      if (size > CHECKED_FIRST_BYTES) expand(size, () => {});
      return copy(start, end);
    },
  };
}

/** Reads only the directory. A member is never expanded past the size that it declares there. */
export function openZip(path: string): Map<string, () => ByteSource> {
  const size = fileSize(path);
  const options = { lazyEntries: true, autoClose: false, decodeStrings: false };
  const zip = answerOf<ZipFile>(path, (done) =>
    yauzl().fromRandomAccessReader(blockingReader(path, size), size, options, done),
  );
  const entries = readEntries(path, zip);
  const expanded = entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0);
  if (expanded > LIMITS.archiveBytes) {
    throw new InputError(
      `${path} expands to ${describeBytes(expanded)}, and the limit is ` +
        `${describeBytes(LIMITS.archiveBytes)}; save it as .safetensors`,
    );
  }
  return new Map(
    entries.map((entry) => [`${entry.fileNameRaw}`, () => memberSource(path, zip, entry)]),
  );
}
