import { markdownTable } from '../src/support/listing.js';

/** A measured figure beside the goal that it is held to. */
export interface Row {
  readonly cells: readonly (string | number)[];
  readonly met: boolean;
}

export interface Section {
  readonly title: string;
  readonly header: readonly string[];
  /** `data` is the folder with the evaluation texts. */
  rows(data: string | undefined): AsyncIterable<Row>;
}

/** Prints each row as it is measured, and gives whether all met their goals. */
export async function printSection(section: Section, data: string | undefined): Promise<boolean> {
  console.log(`\n## ${section.title}\n\n${markdownTable([...section.header, 'Met'], [])}`);
  let allMet = true;
  for await (const { cells, met } of section.rows(data)) {
    console.log(`| ${[...cells, met ? 'yes' : 'NO'].join(' | ')} |`);
    allMet &&= met;
  }
  return allMet;
}
