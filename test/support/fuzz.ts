/** Seeded fuzzing. FUZZ_SCALE multiplies the runs, for a longer search by hand. */
import fc from 'fast-check';
import { InputError } from '../../src/support/errors.js';

export const fuzzRuns = (runs: number) => ({
  seed: 1,
  numRuns: runs * Number(process.env.FUZZ_SCALE ?? 1),
});

/** `bytes` with a few spans overwritten, inserted or removed. */
export function mutationsOf(
  bytes: Buffer,
  pieces: fc.Arbitrary<Uint8Array> = fc.uint8Array({ maxLength: 4 }),
): fc.Arbitrary<Buffer> {
  const place = fc.noBias(fc.nat(bytes.length - 1));
  const edit = fc.tuple(place, pieces, fc.option(fc.nat(4), { freq: 2 }));
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce(
        (sofar, [at, piece, cut]) =>
          Buffer.concat([sofar.subarray(0, at), piece, sofar.subarray(at + (cut ?? piece.length))]),
        bytes,
      ),
    );
}

/** Undefined if the input was refused. Any other failure is a crash, and is passed on. */
export async function unlessRefused<Result>(
  action: () => Result,
): Promise<Awaited<Result> | undefined> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
