/** Names and aligned columns, for generated code and docs in any language. */

export const snakeCase = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`).replaceAll('-', '_');

export const pascalCase = (name: string): string =>
  name.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());

/** Joins each row's cells, padding all but the last so that they line up. */
export function aligned(rows: readonly (readonly string[])[], separator = ' '): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column].length));
  return rows.map((row) =>
    row.map((cell, at) => (at < row.length - 1 ? cell.padEnd(width(at)) : cell)).join(separator),
  );
}

export function markdownTable(
  header: readonly string[],
  rows: readonly (readonly (string | number)[])[],
): string {
  const lines = [header, header.map(() => '---'), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export const hex = (value: number, digits = 1): string =>
  `0x${value.toString(16).padStart(digits, '0')}`;
