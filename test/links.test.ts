/** Every link in the manual leads to a file, and to a heading in it. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { inPackage } from './support/cli.js';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(inPackage('docs')).map((name) => `docs/${name}`),
];

const prose = (path: string) => readFileSync(path, 'utf8').replace(/^```.*?^```/gms, '');

const anchorsOf = (path: string) =>
  [...prose(path).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('%s has no broken link', (page) => {
  const path = inPackage(page);
  const broken = [...prose(path).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, file, anchor]) => {
      const target = file ? join(dirname(path), file) : path;
      return !existsSync(target) || (anchor !== '' && !anchorsOf(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});
