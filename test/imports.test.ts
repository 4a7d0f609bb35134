/** Imports between the folders of src flow one way. A file at the top counts as a folder. */
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { inPackage } from './support/cli.js';

/** For each folder, those that it imports, each with one of the files that does so. */
type Imports = Map<string, Map<string, string>>;

const folderOf = (path: string): string => path.split('/')[0].replace(/\.[jt]s$/, '');

/** Types and lazy imports count too: they tie a reader to the other folder just the same. */
function importsOf(sources: ReadonlyMap<string, string>): Imports {
  const imports: Imports = new Map();
  for (const [path, source] of sources) {
    const own = imports.get(folderOf(path)) ?? new Map();
    imports.set(folderOf(path), own);
    for (const [, relative] of source.matchAll(/(?:from |import ?\(?)'(\.[^']+)'/g)) {
      const target = join(dirname(path), relative);
      if (folderOf(target) !== folderOf(path)) own.set(folderOf(target), `${path} -> ${target}`);
    }
  }
  return imports;
}

/** The imports that make up one loop, or none. */
function findLoop(imports: Imports): string[] {
  const cleared = new Set<string>();
  function search(folder: string, above: string[], steps: string[]): string[] {
    if (above.includes(folder)) return steps.slice(above.indexOf(folder));
    for (const [next, step] of cleared.has(folder) ? [] : (imports.get(folder) ?? [])) {
      const loop = search(next, [...above, folder], [...steps, step]);
      if (loop.length > 0) return loop;
    }
    cleared.add(folder);
    return [];
  }
  return (
    [...imports.keys()].map((folder) => search(folder, [], [])).find(({ length }) => length) ?? []
  );
}

test('no folder of src imports one that leads back to it', () => {
  const paths = readdirSync(inPackage('src'), { recursive: true, encoding: 'utf8' });
  const sources = paths
    .filter((path) => path.endsWith('.ts'))
    .map((path) => [path, readFileSync(inPackage(`src/${path}`), 'utf8')] as const);
  const imports = importsOf(new Map(sources));
  expect(imports.get('frontend')?.has('support')).toBe(true);
  expect(findLoop(imports)).toEqual([]);
});

test('a loop is found, through types and lazy imports too', () => {
  const sources = new Map([
    ['top.ts', "import './a/x.js';"],
    ['a/x.ts', "import type { Y } from '../b/deep/y.js';"],
    ['b/deep/y.ts', "await import('../../a/z.js');"],
  ]);
  expect(findLoop(importsOf(sources))).toEqual(['a/x.ts -> b/deep/y.js', 'b/deep/y.ts -> a/z.js']);
});
