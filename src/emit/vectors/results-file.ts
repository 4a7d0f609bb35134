/** Golden outputs, and the outputs that any bench writes, have this one format. */
import type { WideResults } from '../../runtime/driver/driver.js';
import { ToolError } from '../../support/errors.js';
import { STORED_FORMATS, store } from './stored.js';

const NUMBER_BYTES = Uint32Array.BYTES_PER_ELEMENT;

/** The flag comes last, since a bench knows it only when every launch has run. */
export function encodeResults({ wide, saturated }: WideResults): Uint8Array {
  return store(STORED_FORMATS.results, [
    wide.length,
    ...wide.flatMap((values) => [values.length, values]),
    Number(saturated),
  ]);
}

export function decodeResults(bytes: Uint8Array): WideResults {
  const fail = (reason: string): never => {
    throw new ToolError(`The bench's output ${reason}; run it again`);
  };
  let offset = 0;
  const take = (count: number): ArrayBuffer => {
    if (offset + count > bytes.length) fail('is too short');
    offset += count;
    return new Uint8Array(bytes.subarray(offset - count, offset)).buffer;
  };
  const number = (): number => new Uint32Array(take(NUMBER_BYTES))[0];

  const opening = store(STORED_FORMATS.results, []);
  if (!Buffer.from(take(opening.length)).equals(opening)) fail('has another format or version');
  const wide = Array.from(
    { length: number() },
    () => new Int32Array(take(number() * NUMBER_BYTES)),
  );
  const saturated = number() !== 0;
  if (offset < bytes.length) fail('is too long');
  return { wide, saturated };
}
