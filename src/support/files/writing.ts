/**
 * Writing files so that none is ever seen half written. write-file-atomic and atomically do not
 * serve: on a full disk, each takes a short write for a whole one and replaces the old file.
 */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { InputError } from '../errors.js';
import { type Contents, piecesOf } from './contents.js';
import { CAUSES, explainDiskError } from './disk-errors.js';
import { declareUse } from './protection.js';

/** Lets a command refuse a file that it could not write before it does the work. */
export function checkWritable(path: string): void {
  try {
    if (fs.statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
      throw new InputError(`Cannot write ${path}: ${CAUSES.EISDIR}`);
    }
    declareUse('write', path);
    let folder = dirname(resolve(path));
    while (!fs.existsSync(folder)) folder = dirname(folder);
    // The slash fails on a file that stands where a folder should.
    fs.accessSync(`${folder}/`, fs.constants.W_OK);
  } catch (error) {
    throw explainDiskError(error, 'write', path);
  }
}

function writeWhole(path: string, contents: Contents): void {
  const descriptor = fs.openSync(path, 'w');
  try {
    for (const piece of piecesOf(contents)) fs.writeFileSync(descriptor, piece);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Short enough to leave room for the rest of a draft's name, in any script. */
const draftPrefix = (path: string): string => `.${[...basename(path)].slice(0, 48).join('')}.`;

const DRAFT_SUFFIX = '.incomplete';

const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

/** A name beside `path` that no other run will choose, to be renamed once it is complete. */
export const draftPath = (path: string): string =>
  join(dirname(path), draftPrefix(path) + randomUUID() + DRAFT_SUFFIX);

/** Drafts of `path` that killed runs left behind. A recent one may be another run's, and stays. */
export function removeAbandonedDrafts(path: string): void {
  for (const name of fs.readdirSync(dirname(path))) {
    if (!name.startsWith(draftPrefix(path)) || !name.endsWith(DRAFT_SUFFIX)) continue;
    const draft = join(dirname(path), name);
    const written = fs.lstatSync(draft, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - written > ABANDONED_AFTER_MS) fs.rmSync(draft, { force: true });
  }
}

/** Puts a complete draft in its place. Unflushed, it could be found empty after a power cut. */
export function commitDraft(draft: string, path: string, mode?: number): void {
  const descriptor = fs.openSync(draft, 'r+');
  try {
    if (mode !== undefined && mode !== fs.fstatSync(descriptor).mode)
      fs.fchmodSync(descriptor, mode);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
  fs.renameSync(draft, path);
}

/**
 * A reader sees the old file or the whole new one, never part of it. An old file keeps its
 * permissions, and a link to it stays a link. One that this run has read is refused, unless
 * `isUpdate` says that changing it is the point.
 */
export function writeAtomically(path: string, contents: Contents, { isUpdate = false } = {}): void {
  let draft = '';
  try {
    if (!isUpdate) declareUse('write', path);
    const old = fs.statSync(path, { throwIfNoEntry: false });
    // A pipe or a device holds nothing to lose, and must not be replaced.
    if (old && !old.isFile()) {
      writeWhole(path, contents);
      return;
    }
    const target = old ? fs.realpathSync(path) : path;
    fs.mkdirSync(dirname(target), { recursive: true });
    draft = draftPath(target);
    writeWhole(draft, contents);
    commitDraft(draft, target, old?.mode);
  } catch (error) {
    if (fs.existsSync(draft)) fs.rmSync(draft);
    throw explainDiskError(error, 'write', path);
  }
}

/** No file is replaced until all have been written beside their places. */
export function writeFiles(folder: string, files: ReadonlyMap<string, Contents>): void {
  const drafts = new Map<string, string>();
  const newFolders: string[] = [];
  try {
    for (const [name, contents] of files) {
      const path = join(folder, name);
      const made = fs.mkdirSync(dirname(path), { recursive: true });
      if (made) newFolders.push(made);
      drafts.set(path, draftPath(path));
      writeWhole(drafts.get(path) as string, contents);
    }
    for (const [path, draft] of drafts) fs.renameSync(draft, path);
  } catch (error) {
    for (const path of [...drafts.values(), ...newFolders]) {
      fs.rmSync(path, { recursive: true, force: true });
    }
    throw explainDiskError(error, 'write', folder);
  }
}
