/** One model's folder in the Hugging Face cache, laid out so that Python shares it with us. */
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { InputError } from '../../support/errors.js';
import { readText } from '../../support/files/text.js';
import {
  commitDraft,
  draftPath,
  removeAbandonedDrafts,
  writeAtomically,
} from '../../support/files/writing.js';
import { ifInterrupted } from '../../support/tools/interruption.js';

export const isCommit = (text: string): boolean => /^[0-9a-f]{40}$/.test(text);

/** Large files are named by their SHA-256; small ones by a Git hash, which is not checked. */
const isSha256 = (etag: string): boolean => /^[0-9a-f]{64}$/.test(etag);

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

  isKnownAbsent(commit: string, file: string): boolean {
    return fs.existsSync(this.absencePath(commit, file));
  }

  /** This only saves asking again, so a shared cache that is read-only may do without it. */
  saveAbsence(commit: string, file: string): void {
    try {
      writeAtomically(this.absencePath(commit, file), '');
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }

  hasBlob(etag: string): boolean {
    return fs.existsSync(this.blobPath(etag));
  }

  /** The blob appears only once all of it has arrived and matches its hash and size. */
  async saveBlob(etag: string, chunks: AsyncIterable<Uint8Array>, size?: number): Promise<void> {
    const path = this.blobPath(etag);
    const draft = draftPath(path);
    const hash = createHash('sha256');
    let received = 0;
    async function* checked(): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        hash.update(chunk);
        received += chunk.length;
        if (received > (size ?? received)) throw new Error(`it has more than its ${size} bytes`);
        yield chunk;
      }
      if (received < (size ?? 0)) throw new Error(`${received} of its ${size} bytes came`);
      if (isSha256(etag) && hash.digest('hex') !== etag) throw new Error('its checksum is wrong');
    }
    fs.mkdirSync(dirname(path), { recursive: true });
    removeAbandonedDrafts(path);
    const discard = (): void => fs.rmSync(draft, { force: true });
    await ifInterrupted(discard, async () => {
      try {
        await pipeline(checked, fs.createWriteStream(draft, { fd: fs.openSync(draft, 'w') }));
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

  private absencePath(commit: string, file: string): string {
    return join(this.folder, '.no_exist', commit, file);
  }
}
