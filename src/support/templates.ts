/** Reads the files that ship with the package, and renders the Handlebars ones. */
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Contents } from './files/contents.js';

/** Generated files by relative path. Nothing reaches the disk until all are rendered. */
export type Files = Map<string, Contents>;

const PACKAGE_ROOT = new URL('../../', import.meta.url);

/** Loaded at first use, since many commands render nothing. */
const handlebars = (): typeof import('handlebars') => createRequire(import.meta.url)('handlebars');

export function readAsset(path: string): string {
  return readFileSync(new URL(path, PACKAGE_ROOT), 'utf8');
}

/** The names of the files in a folder of the package, sorted. */
export function listAssets(folder: string): string[] {
  return readdirSync(new URL(folder, PACKAGE_ROOT), { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.name)
    .sort();
}

/**
 * Handlebars' strict mode lets a misspelt name through as the argument of `#if` or `#each`, so
 * unknown names throw here. Numbers become strings, because it would add two adjacent ones.
 */
function guarded(value: unknown, path: string): unknown {
  if (typeof value === 'number') return String(value);
  if (Array.isArray(value)) return value.map((item) => guarded(item, path));
  if (typeof value !== 'object' || value === null) return value;
  return new Proxy(value, {
    get(target: object, key: string | symbol): unknown {
      if (typeof key === 'symbol' || key in target) {
        return guarded(Reflect.get(target, key), path);
      }
      throw new Error(`${path} uses "${key}", which its view does not have`);
    },
  });
}

function fill(path: string, view: object, noEscape: boolean): string {
  const template = handlebars().create().compile(readAsset(path), { noEscape, strict: true });
  return template(guarded({ ...view }, path));
}

export const render = (path: string, view: object): string => fill(path, view, true);

/** Values are escaped, so they stay text in an element or a quoted attribute. */
export const renderHtml = (path: string, view: object): string => fill(path, view, false);

export const packageVersion = (): string => JSON.parse(readAsset('package.json')).version;
