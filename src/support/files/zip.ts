/**
 * Reads a zip one member at a time, so that a member's header can be judged before the rest of it
 * is expanded. Names are only names: no member is ever written to disk.
 */
import { constants, crc32, inflateRawSync, type ZlibOptions } from 'node:zlib';
import { InputError } from '../errors.js';
import { LIMITS } from '../limits.js';
import { describeBytes } from '../wording.js';
import type { ByteSource } from './npy.js';
import { cutOff, fileSize, readRange, startsWith } from './reading.js';

export const ZIP_MAGIC = 'PK';

/** Each record's signature, and the length of its fixed part. */
const LOCAL = { signature: 'PK\x03\x04', bytes: 30 };
const ENTRY = { signature: 'PK\x01\x02', bytes: 46 };
const END = { signature: 'PK\x05\x06', bytes: 22 };
const END_64 = { signature: 'PK\x06\x06', bytes: 56 };
const LOCATOR_64 = { signature: 'PK\x06\x07', bytes: 20 };

const MOST_COMMENT_BYTES = 0xffff;
/** A field with this value has its real one in the entry's zip64 extension. */
const EXTENDED = 0xffff_ffff;
const ZIP64_TAG = 1;
const [STORED, DEFLATED] = [0, 8];
const ENCRYPTED_FLAG = 1;

interface Entry {
  readonly name: string;
  readonly isReadable: boolean;
  readonly isDeflated: boolean;
  readonly checksum: number;
  readonly size: number;
  readonly packedSize: number;
  readonly offset: number;
}

/** Gives bytes of the archive, and refuses a range that is not inside it. */
type Read = (position: number, length: number) => Buffer;

const uint64 = (bytes: Buffer, at: number): number => Number(bytes.readBigUInt64LE(at));

function locateDirectory(path: string, read: Read): { offset: number; length: number } {
  const size = fileSize(path);
  const tailBytes = Math.min(size, LOCATOR_64.bytes + END.bytes + MOST_COMMENT_BYTES);
  const tail = read(size - tailBytes, tailBytes);
  const at = tail.lastIndexOf(END.signature, -END.bytes, 'latin1');
  if (at < 0) throw cutOff(path);
  const locator = tail.subarray(Math.max(0, at - LOCATOR_64.bytes), at);
  if (!startsWith(locator, LOCATOR_64.signature)) {
    return { length: tail.readUInt32LE(at + 12), offset: tail.readUInt32LE(at + 16) };
  }
  const end = read(uint64(locator, 8), END_64.bytes);
  if (!startsWith(end, END_64.signature)) throw cutOff(path);
  return { length: uint64(end, 40), offset: uint64(end, 48) };
}

function zip64Values(extensions: Buffer): Buffer {
  for (let at = 0; at + 4 <= extensions.length; at += 4 + extensions.readUInt16LE(at + 2)) {
    if (extensions.readUInt16LE(at) === ZIP64_TAG) return extensions.subarray(at + 4);
  }
  return Buffer.alloc(0);
}

function* entriesOf(directory: Buffer, path: string): Generator<Entry> {
  for (let at = 0; at < directory.length; ) {
    const entry = directory.subarray(at);
    if (!startsWith(entry, ENTRY.signature)) throw cutOff(path);
    const nameEnd = ENTRY.bytes + entry.readUInt16LE(28);
    const extensionsEnd = nameEnd + entry.readUInt16LE(30);
    let extended = 0;
    const [size, packedSize, offset] = [24, 20, 42].map((field) => {
      const value = entry.readUInt32LE(field);
      if (value !== EXTENDED) return value;
      return uint64(zip64Values(entry.subarray(nameEnd, extensionsEnd)), 8 * extended++);
    });
    const method = entry.readUInt16LE(10);
    yield {
      name: entry.toString('utf8', ENTRY.bytes, nameEnd),
      isReadable: [STORED, DEFLATED].includes(method) && !(entry[8] & ENCRYPTED_FLAG),
      isDeflated: method === DEFLATED,
      checksum: entry.readUInt32LE(16),
      size,
      packedSize,
      offset,
    };
    at += extensionsEnd + entry.readUInt16LE(32);
    if (at > directory.length) throw cutOff(path);
  }
}

function readEntries(path: string, read: Read): Entry[] {
  try {
    const { offset, length } = locateDirectory(path, read);
    if (offset + length > fileSize(path)) throw cutOff(path);
    if (length > LIMITS.headerBytes) {
      throw new InputError(
        `${path} has a directory of ${length} bytes, and the limit is ${LIMITS.headerBytes}; ` +
          'save only the tensors that are needed',
      );
    }
    return [...entriesOf(read(offset, length), path)];
  } catch (error) {
    // A field lies past the end of its record.
    throw error instanceof RangeError ? cutOff(path) : error;
  }
}

/** Deflate takes under two bytes for one, after tables that take less than this. */
const MOST_TABLE_BYTES = 1024;

function memberSource(path: string, entry: Entry, read: Read): ByteSource {
  const { size, packedSize, offset } = entry;
  const subject = `${entry.name} in ${path}`;

  function expand(packedBytes: number, options?: ZlibOptions): Buffer {
    if (!entry.isReadable) {
      throw new InputError(
        `${subject} is encrypted, or compressed by a method that NumPy does not write; ` +
          'save it with numpy.savez',
      );
    }
    const local = read(offset, LOCAL.bytes);
    const isSane = entry.isDeflated
      ? packedSize <= 2 * size + MOST_TABLE_BYTES
      : packedSize === size;
    if (!startsWith(local, LOCAL.signature) || !isSane) throw cutOff(subject);
    const dataStart = offset + LOCAL.bytes + local.readUInt16LE(26) + local.readUInt16LE(28);
    const packed = read(dataStart, Math.min(packedBytes, packedSize));
    try {
      return entry.isDeflated
        ? inflateRawSync(packed, { maxOutputLength: size, ...options })
        : packed;
    } catch {
      throw cutOff(subject);
    }
  }

  return {
    subject,
    size,
    start: (length) =>
      expand(2 * length + MOST_TABLE_BYTES, { finishFlush: constants.Z_SYNC_FLUSH }).subarray(
        0,
        length,
      ),
    range(start, end) {
      const whole = expand(packedSize);
      if (whole.length !== size || crc32(whole) !== entry.checksum) throw cutOff(subject);
      return Buffer.from(new Uint8Array(whole.subarray(start, end)).buffer);
    },
  };
}

/** Reads only the directory. A member is never expanded past the size that it declares there. */
export function openZip(path: string): Map<string, () => ByteSource> {
  const size = fileSize(path);
  const read: Read = (position, length) => {
    if (position + length > size) throw cutOff(path);
    return readRange(path, position, length);
  };
  const entries = readEntries(path, read);
  const expanded = entries.reduce((sum, entry) => sum + entry.size, 0);
  if (expanded > LIMITS.archiveBytes) {
    throw new InputError(
      `${path} expands to ${describeBytes(expanded)}, and the limit is ` +
        `${describeBytes(LIMITS.archiveBytes)}; save it as .safetensors`,
    );
  }
  return new Map(entries.map((entry) => [entry.name, () => memberSource(path, entry, read)]));
}
