/** Literals, types and lists in SystemVerilog. */
import { aligned } from '../../support/listing.js';

export const hex = (bits: number, value: number): string =>
  `${bits}'h${value.toString(16).padStart(Math.ceil(bits / 4), '0')}`;

export const logic = (bits: number): string => (bits === 1 ? 'logic' : `logic [${bits - 1}:0]`);

export const commaSeparated = (lines: readonly string[]): string[] =>
  lines.map((line, index) => (index < lines.length - 1 ? `${line},` : line));

/** Named port connections, one a line. */
export function connections(pairs: readonly (readonly [string, string])[]): string[] {
  const cells = pairs.map(([port, signal]) => [`.${port}`, `(${signal})`]);
  return commaSeparated(aligned(cells, ''));
}
