/** Builds are kept by the hash of their sources, so that new weights or inputs rebuild nothing. */
import fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { hashOf, piecesOf } from '../files/contents.js';
import { explainDiskError } from '../files/disk-errors.js';
import { commitDraft, draftPath, removeAbandonedDrafts, writeFiles } from '../files/writing.js';
import type { Files } from '../templates.js';
import { ifInterrupted } from './interruption.js';

export function cacheFolder(): string {
  const { ATTNFORGE_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(ATTNFORGE_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'attnforge'));
}

function newFolder(): string {
  try {
    return fs.mkdtempSync(join(resolve(tmpdir()), 'attnforge-'));
  } catch (error) {
    throw explainDiskError(error, 'write', `${tmpdir()} (set TMPDIR to use another folder)`);
  }
}

/** Gives `use` a new folder, which is gone when it returns or the process is interrupted. */
export async function inScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = newFolder();
  // A tool that is still dying may add a file.
  const cleanUp = (): void => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  return ifInterrupted(cleanUp, async () => {
    try {
      return await use(folder);
    } finally {
      cleanUp();
    }
  });
}

function inCache(write: () => void): void {
  try {
    write();
  } catch (error) {
    const place = `${cacheFolder()} (set ATTNFORGE_CACHE to use another folder)`;
    throw explainDiskError(error, 'write', place);
  }
}

/**
 * The path of what `build` makes of `sources`, and whether it had to be made now. `build` returns
 * the one file to keep. That appears whole or not at all, so runs at once cannot spoil it.
 */
export async function cachedBuild(
  label: string,
  toolVersions: readonly string[],
  sources: Files,
  build: (folder: string) => Promise<string>,
): Promise<{ path: string; rebuilt: boolean }> {
  const hashes = [...sources].map(([name, contents]) => [name, hashOf(piecesOf(contents))]);
  const hash = hashOf(piecesOf(JSON.stringify([toolVersions, process.arch, hashes])));
  const path = join(cacheFolder(), `${label}-${hash.slice(0, 24)}`);
  if (fs.existsSync(path)) return { path, rebuilt: false };

  // Before the build, which can take minutes.
  inCache(() => {
    fs.mkdirSync(cacheFolder(), { recursive: true });
    fs.accessSync(cacheFolder(), fs.constants.W_OK);
  });
  await inScratchFolder(async (folder) => {
    writeFiles(folder, sources);
    const product = await build(folder);
    const draft = draftPath(path);
    inCache(() => {
      removeAbandonedDrafts(path);
      try {
        fs.copyFileSync(product, draft);
        commitDraft(draft, path);
      } finally {
        fs.rmSync(draft, { force: true });
      }
    });
  });
  return { path, rebuilt: true };
}
