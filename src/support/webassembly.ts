/**
 * V8 reserves 10 GB of addresses for each WebAssembly memory, however small, so that it need not check
 * bounds. Under `ulimit -v`, which clusters set, that fails, or leaves no room for anything else.
 */
import { existsSync, readFileSync } from 'node:fs';

/** Makes Node check bounds, and reserve only what a memory can grow to. It cannot be set once Node runs. */
export const SMALL_RESERVATIONS = '--disable-wasm-trap-handler';

const [RESERVED_BYTES, OWN_BYTES] = [10 * 2 ** 30, 4 * 2 ** 30];

/** Only Linux enforces it. */
const LIMITS_FILE = '/proc/self/limits';

/** What `ulimit -v` allows, in bytes. */
export function addressLimit(): number {
  const limits = existsSync(LIMITS_FILE) ? readFileSync(LIMITS_FILE, 'latin1') : '';
  return Number(/^Max address space +(\d+)/m.exec(limits)?.[1] ?? Number.POSITIVE_INFINITY);
}

export const hasRoomForWebAssembly = (memories: number): boolean =>
  addressLimit() >= memories * RESERVED_BYTES + OWN_BYTES ||
  `${process.execArgv} ${process.env.NODE_OPTIONS}`.includes(SMALL_RESERVATIONS);
