/** One model's folder in the Hugging Face cache, laid out so that Python shares it with us. */
import * as fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { z } from 'zod';
import { unlessRefused } from '../../support/errors.js';
import { hashOf, piecesOnDisk } from '../../support/files/contents.js';
import { readJson } from '../../support/files/json.js';
import { isBrokenLink } from '../../support/files/reading.js';
import { readText } from '../../support/files/text.js';
import {
  commitDraft,
  draftPath,
  removeAbandonedDrafts,
  writeAtomically,
} from '../../support/files/writing.js';
import { ifInterrupted } from '../../support/tools/interruption.js';
import { NoAnswer } from './failures.js';

export const isCommit = (text: string): boolean => /^[0-9a-f]{40}$/.test(text);

/** Large files are named by their SHA-256; small ones by a Git hash, which is not checked. */
const isSha256 = (etag: string): boolean => /^[0-9a-f]{64}$/.test(etag);

/** What `hf download` records of a commit: every file that it has, fetched or not. */
const listingSchema = z.object({
  format_version: z.literal(1),
  files: z.record(z.string(), z.unknown()),
});

/**
 * Folders of empty files, each named as one that a commit lacks. Python shares the hub's. A mirror's
 * bare 404 may only mean that it has no copy today, so that is kept apart.
 */
const ABSENCES = { hub: '.no_exist', mirror: '.no_exist_on_mirror' } as const;

export type Witness = keyof typeof ABSENCES;

export class ModelCache {
  readonly folder: string;

  constructor(cacheFolder: string, id: string) {
    this.folder = join(cacheFolder, `models--${id.replace('/', '--')}`);
  }

  commitOf(revision: string): string | undefined {
    if (isCommit(revision)) return revision;
    const path = join(this.folder, 'refs', revision);
    const commit = fs.existsSync(path) ? readText(path).trim() : '';
    return isCommit(commit) ? commit : undefined;
  }

  saveRevision(revision: string, commit: string): void {
    writeAtomically(join(this.folder, 'refs', revision), commit, { isUpdate: true });
  }

  snapshotPath(commit: string, file: string): string {
    return join(this.folder, 'snapshots', commit, file);
  }

  /** Whether the commit has a file that is not cached. Undefined if the cache cannot tell. */
  commitHas(commit: string, file: string): boolean | undefined {
    if (isBrokenLink(this.snapshotPath(commit, file))) return true;
    if (this.saidAbsent('hub', commit, file)) return false;
    const path = join(this.folder, 'trees', `${commit}.json`);
    const listing = unlessRefused(() => readJson(path, listingSchema));
    return listing && Object.hasOwn(listing.files, file);
  }

  /** Every repository has this file, and only a download of all of it fetches that. */
  isWholeDownload(commit: string): boolean {
    return fs.existsSync(this.snapshotPath(commit, '.gitattributes'));
  }

  saidAbsent(witness: Witness, commit: string, file: string): boolean {
    return fs.existsSync(this.absencePath(witness, commit, file));
  }

  /** A shared cache that is read-only may do without it. */
  saveAbsence(witness: Witness, commit: string, file: string): void {
    unlessRefused(() => writeAtomically(this.absencePath(witness, commit, file), ''));
  }

  /** The names of the cached files at the top of the commit. */
  filesOf(commit: string): string[] {
    const folder = this.snapshotPath(commit, '');
    const entries = fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [];
    return entries
      .filter((entry) => !entry.isDirectory() && !entry.name.startsWith('.'))
      .map(({ name }) => name);
  }

  hasBlob(etag: string): boolean {
    return fs.existsSync(this.blobPath(etag));
  }

  /** `fill` appends to an empty file. The blob appears only when that is done, and matches its hash. */
  async saveBlob(etag: string, fill: (descriptor: number) => Promise<void>): Promise<void> {
    const path = this.blobPath(etag);
    const draft = draftPath(path);
    fs.mkdirSync(dirname(path), { recursive: true });
    removeAbandonedDrafts(path);
    const discard = (): void => fs.rmSync(draft, { force: true });
    await ifInterrupted(discard, async () => {
      try {
        const descriptor = fs.openSync(draft, 'a');
        await fill(descriptor).finally(() => fs.closeSync(descriptor));
        if (isSha256(etag) && hashOf(piecesOnDisk(draft)) !== etag) {
          throw new NoAnswer('its checksum is wrong');
        }
        commitDraft(draft, path);
      } finally {
        discard();
      }
    });
  }

  linkBlob(etag: string, commit: string, file: string): void {
    const path = this.snapshotPath(commit, file);
    const draft = draftPath(path);
    fs.mkdirSync(dirname(path), { recursive: true });
    try {
      fs.symlinkSync(relative(dirname(path), this.blobPath(etag)), draft);
    } catch {
      // Windows allows symbolic links only in developer mode.
      fs.copyFileSync(this.blobPath(etag), draft);
    }
    fs.renameSync(draft, path);
  }

  private blobPath(etag: string): string {
    return join(this.folder, 'blobs', etag);
  }

  private absencePath(witness: Witness, commit: string, file: string): string {
    return join(this.folder, ABSENCES[witness], commit, file);
  }
}
