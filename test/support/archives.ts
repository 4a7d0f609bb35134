/** Zip and PNG files made by hand, so that they can say what no library would write. */
import { constants, crc32, deflateRawSync } from 'node:zlib';

/** A deflate stream of `start` and then that many megabytes of zeros. */
export function deflatedZeros(start: Uint8Array, megabytes: number): Buffer {
  const open = (bytes: Uint8Array): Buffer =>
    deflateRawSync(bytes, { finishFlush: constants.Z_FULL_FLUSH });
  const zeros = Array(megabytes).fill(open(Buffer.alloc(2 ** 20)));
  return Buffer.concat([open(start), ...zeros, deflateRawSync('')]);
}

interface Member {
  readonly name: string;
  readonly packed: Uint8Array;
  readonly size: number;
  /** Deflate, unless given. */
  readonly method?: number;
}

function record(signature: string, bytes: number, fields: Record<number, number>): Buffer {
  const fixed = Buffer.alloc(bytes);
  fixed.write(signature, 'latin1');
  // In ascending order, so that a short field's zeros are overwritten by the next.
  for (const [at, value] of Object.entries(fields)) fixed.writeUInt32LE(value, Number(at));
  return fixed;
}

/** Its checksums are wrong. */
export function zipOf(members: readonly Member[]): Buffer {
  let body = Buffer.alloc(0);
  let directory = Buffer.alloc(0);
  for (const { name, packed, size, method = 8 } of members) {
    const fields = { 10: method, 20: packed.length, 24: size, 28: name.length, 42: body.length };
    directory = Buffer.concat([directory, record('PK\x01\x02', 46, fields), Buffer.from(name)]);
    const local = record('PK\x03\x04', 30, { 26: name.length });
    body = Buffer.concat([body, local, Buffer.from(name), packed]);
  }
  const end = record('PK\x05\x06', 22, {
    10: members.length,
    12: directory.length,
    16: body.length,
  });
  return Buffer.concat([body, directory, end]);
}

const bigEndian = (...values: number[]): Buffer =>
  Buffer.from(Uint32Array.from(values).buffer).swap32();

export function pngChunk(type: string, data: Uint8Array): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([bigEndian(data.length), body, bigEndian(crc32(body))]);
}

/** Of 8-bit RGB. */
export function pngOf(width: number, height: number, chunks: Buffer[], interlaced = false): Buffer {
  const header = Buffer.concat([
    bigEndian(width, height),
    Buffer.of(8, 2, 0, 0, Number(interlaced)),
  ]);
  const signature = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1');
  return Buffer.concat([
    signature,
    pngChunk('IHDR', header),
    ...chunks,
    pngChunk('IEND', Buffer.of()),
  ]);
}
