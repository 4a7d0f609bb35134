/** Small faults in the RTL: each changes one operator or constant of one assignment or condition. */
import type { Files } from '../../../src/support/templates.js';
import { edited } from './trial.js';

export interface Mutant {
  readonly file: string;
  /** The statement up to its expression, which makes that unique in the file. */
  readonly head: string;
  readonly right: string;
  readonly wrong: string;
}

const SWAPS: readonly (readonly [RegExp, string])[] = [
  [/(?<=\s)&&(?=\s)/g, '||'],
  [/(?<=\s)\|\|(?=\s)/g, '&&'],
  [/(?<=\s)&(?=\s)/g, '|'],
  [/(?<=\s)\|(?=\s)/g, '&'],
  [/(?<=\s)==(?=\s)/g, '!='],
  [/(?<=\s)!=(?=\s)/g, '=='],
  [/(?<=\s)\+(?=\s)/g, '-'],
  [/(?<=\s)-(?=\s)/g, '+'],
  [/(?<=\s)<(?=\s)/g, '>='],
  [/(?<=\s)>=?(?=\s)/g, '<'],
  [/(?<=\s)<=(?=\s)/g, '>'],
  [/(?<=\s)<<(?=\s)/g, '>>'],
  [/(?<=\s)>>(?=\s)/g, '<<'],
  [/(?<=\s)>>>(?=\s)/g, '>>'],
  [/[!~](?=[\w(])/g, ''],
  [/1'b0\b/g, "1'b1"],
  [/1'b1\b/g, "1'b0"],
  [/(?<!\w)'0\b/g, "'1"],
  [/(?<!\w)'1\b/g, "'0"],
];

const ASSIGNMENT = /(\bassign [^=;]+=\s|(?<=\s)[\w.]+(?:\[[^\]\n]*\])* +<=\s)([^;]+)(?=;)/g;
const PARENTHESES = String.raw`(?:[^()]|\((?:[^()]|\([^()]*\))*\))+`;
/** One that chooses a generate block must stay constant. */
const CONDITION = new RegExp(String.raw`(\bif \()(${PARENTHESES})(?=\)(?! begin :))`, 'g');
/** So must indices, sizes of casts and counts of copies. */
const CONSTANT_PARTS = /\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)(?='\(|\{)/g;

const count = (text: string, part: string) => text.split(part).length - 1;

function mutantsOf(file: string, source: string): Mutant[] {
  const code = source.replace(/\/\/.*|`ifndef SYNTHESIS[\s\S]*?`endif/g, '');
  return [...code.matchAll(ASSIGNMENT), ...code.matchAll(CONDITION)]
    .filter(
      ([whole, , right]) => count(source, whole) === 1 && count(right, '(') === count(right, ')'),
    )
    .flatMap(([, head, right]) => {
      const free = right.replace(CONSTANT_PARTS, (part) => '_'.repeat(part.length));
      return SWAPS.flatMap(([pattern, other]) =>
        [...free.matchAll(pattern)].map(({ index, 0: found }) => ({
          file,
          head,
          right,
          wrong: right.slice(0, index) + other + right.slice(index + found.length),
        })),
      );
    });
}

export const nameOf = ({ file, head, wrong }: Mutant) =>
  `${file.replace(/^rtl\/attnforge_|\.sv$/g, '')}: ${head}${wrong}`.replace(/\s+/g, ' ');

/** Every mutant of any of these designs, once. */
export function allMutants(projects: readonly Files[]): Mutant[] {
  const found = projects
    .flatMap((project) => [...project])
    .filter(([file]) => /^rtl\/.*(?<!pkg)\.sv$/.test(file))
    .flatMap(([file, source]) => mutantsOf(file, source as string));
  const byName = new Map(found.map((mutant) => [nameOf(mutant), mutant]));
  return [...byName.keys()].sort().map((name) => byName.get(name) as Mutant);
}

const isIn = (project: Files, { file, head, right }: Mutant) =>
  (project.get(file) as string | undefined)?.includes(head + right);

export const withMutant = (project: Files, mutant: Mutant): Files =>
  isIn(project, mutant)
    ? edited(project, [[mutant.file, mutant.head + mutant.right, mutant.head + mutant.wrong]])
    : project;

/** Longer than any trial: a mutant may keep the hardware busy for ever. */
const MOST_CYCLES = 1_000_000;

const CHOICE = `
package mutation;
  function automatic int read_choice();
    int file, choice;
    file = $fopen("vectors/mutant", "r");
    if ($fscanf(file, "%d", choice) != 1) choice = -1;
    return choice;
  endfunction
  int chosen = read_choice();
endpackage
`;

/** The vectors that switch one mutant on. With -1, none is. */
export const choosing = (index: number): Files => new Map([['mutant', `${index}\n`]]);

/** All the mutants in one build, each behind a switch, so that trying one costs only a run. */
export function withSwitches(project: Files, mutants: readonly Mutant[]): Files {
  const statements = new Map<string, Mutant & { choices: string }>();
  for (const [index, mutant] of mutants.entries()) {
    if (!isIn(project, mutant)) continue;
    const key = mutant.file + mutant.head + mutant.right;
    const choice = `mutation::chosen == ${index} ? (${mutant.wrong}) : `;
    statements.set(key, { ...mutant, choices: (statements.get(key)?.choices ?? '') + choice });
  }
  const limit = `initial #${2 * MOST_CYCLES} $fatal(1, "HANG: too many cycles");`;
  return edited(project, [
    ...[...statements.values()].map(
      ({ file, head, right, choices }) =>
        [file, head + right, `${head}${choices}(${right})`] as const,
    ),
    ['rtl/attnforge_pkg.sv', 'package attnforge_pkg;', `${CHOICE}package attnforge_pkg;`],
    ['tb/rtl/attnforge_tb.sv', 'endmodule', `${limit}\nendmodule`],
  ]);
}
