/** Puts generated files into a folder that the user may also work in. */
import fs from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../support/errors.js';
import { hashOf, piecesOf, piecesOnDisk } from '../../support/files/contents.js';
import { explainDiskError } from '../../support/files/disk-errors.js';
import { declareUse } from '../../support/files/protection.js';
import type { Files } from '../../support/templates.js';
import { some } from '../../support/wording.js';
import { Drafts } from './drafts.js';
import { type Hashes, MANIFEST, manifestText, readManifest } from './manifest.js';

interface Update {
  readonly folder: string;
  readonly files: Files;
  readonly hashes: Hashes;
  readonly force: boolean;
  /** Files of earlier runs whose paths do not start with this stay as they are. */
  readonly part: string;
}

const isFolder = (path: string): boolean =>
  fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** Undefined if there is nothing at the path. A link or a folder matches no file of ours. */
function hashOnDisk(path: string): string | undefined {
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  return stats && (stats.isFile() ? hashOf(piecesOnDisk(path)) : 'not a file');
}

/** Found only while renaming, a folder in the way would leave half of the files replaced. */
function refuseFolders({ folder, files }: Update): void {
  const blocked = [...files.keys(), MANIFEST].filter((name) => isFolder(join(folder, name)));
  if (blocked.length === 0) return;
  throw new InputError(
    `${folder} has folders where files must go: ${some(blocked)}. ` +
      'Move them, or choose another folder with --out',
  );
}

async function apply(update: Update, drafts: Drafts): Promise<string[]> {
  const { folder, files, hashes, force, part } = update;
  refuseFolders(update);
  const manifest = readManifest(join(folder, MANIFEST));
  const written = new Map(manifest);
  for (const [name, hash] of drafts.unfinished().flatMap((plan) => [...plan])) {
    if (hashOnDisk(join(folder, name)) === hash) written.set(name, hash);
  }
  const untouched = [...written].filter(([name]) => !name.startsWith(part));
  const leftOver = [...written.keys()].filter((name) => name.startsWith(part) && !files.has(name));
  const found = new Map(
    [...files.keys(), ...leftOver].map((name) => [name, hashOnDisk(join(folder, name))]),
  );
  const isUsers = (name: string): boolean =>
    found.get(name) !== undefined && found.get(name) !== written.get(name);

  const changed = [...files].filter(([name]) => found.get(name) !== hashes.get(name));
  const obsolete = leftOver.filter((name) => !isUsers(name));
  for (const name of [...changed.map(([name]) => name), ...obsolete, MANIFEST]) {
    declareUse('write', join(folder, name));
  }
  const clashes = changed
    .filter(([name]) => isUsers(name))
    .map(([name]) => `${name} (${written.has(name) ? 'edited' : 'not written by attnforge'})`);
  if (!manifest) clashes.unshift(`${MANIFEST} (damaged, or from a newer attnforge)`);
  if (clashes.length > 0 && !force) {
    throw new InputError(
      `${folder} has files that would be overwritten: ${some(clashes)}. ` +
        'Move them, choose another folder with --out, or pass --force',
    );
  }

  for (const [name, contents] of changed) await drafts.add(name, contents);
  await drafts.add(MANIFEST, manifestText(new Map([...untouched, ...hashes])));
  drafts.putInPlace(obsolete);
  return leftOver.filter(isUsers);
}

/**
 * Files that are already right are left alone, so that make rebuilds nothing. Those of an earlier
 * run that this one does not have are removed, unless they were edited: these are returned.
 * With `part`, such as `vectors/`, the files stand only for that part of the project.
 */
export async function writeProject(
  folder: string,
  files: Files,
  force: boolean,
  part = '',
): Promise<string[]> {
  if (fs.existsSync(folder) && !fs.statSync(folder).isDirectory()) {
    throw new InputError(`--out: ${folder} is a file; give a folder`);
  }
  const hashes = new Map([...files].map(([name, contents]) => [name, hashOf(piecesOf(contents))]));
  const update = { folder, files, hashes, force, part };
  try {
    return await Drafts.of(folder, hashes, (drafts) => apply(update, drafts));
  } catch (error) {
    throw explainDiskError(error, 'write', folder);
  }
}
