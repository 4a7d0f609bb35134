/** How nextpnr names a Lattice part. */
import { InputError } from '../../support/errors.js';

const PART = /^LFE5U(M5G|M)?-(12|25|45|85)F(?:-([678]))?/i;

/** The harness needs few pins, so the package is one that every size comes in. */
export function ecp5Flags(part: string): string[] {
  const [, kind, size, speed = '8'] = PART.exec(part) ?? [];
  if (!size) {
    throw new InputError(
      `hardware.device.part: ${part} does not say which ECP5 it is; write it as in LFE5U-45F-6BG381C`,
    );
  }
  const series = kind ? `u${kind.toLowerCase()}-` : '';
  return [`--${series}${size}k`, '--package', 'CABGA381', '--speed', speed];
}
