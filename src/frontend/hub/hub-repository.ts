/** A model on the Hugging Face hub: from the cache, or else downloaded into it. */
import { existsSync } from 'node:fs';
import { InputError } from '../../support/errors.js';
import { explainDiskError, isDiskError } from '../../support/files/disk-errors.js';
import { isBrokenLink } from '../../support/files/reading.js';
import { meter, type Progress } from '../../support/progress.js';
import { describeBytes } from '../../support/wording.js';
import { checkStaysInside, type Repository } from '../repository.js';
import { isCommit, ModelCache } from './cache.js';
import { describeFile, type FileFacts, fetchFile, networkCause, Unreachable } from './request.js';
import { hubSettings } from './settings.js';

async function* reporting(response: Response, progress: Progress): AsyncIterable<Uint8Array> {
  const size = Number(response.headers.get('content-length'));
  const tell = meter(progress, (done) => `${describeBytes(done)} of ${describeBytes(size)}`);
  let received = 0;
  for await (const chunk of response.body ?? []) {
    received += chunk.length;
    tell(received, size);
    yield chunk;
  }
}

export class HubRepository implements Repository {
  readonly subject: string;
  private readonly settings = hubSettings();
  private readonly cache: ModelCache;
  /** Fixed by the cache or the first reply, so that all files come from one commit. */
  private commit: string | undefined;
  /** Why the hub cannot be asked, once that is known. */
  private outage: string | undefined;
  /** The cache has been seen to lack a file that exists, so it cannot speak for the hub. */
  private isCachePartial = false;

  /** `key` is the spec key that holds `id`. */
  constructor(
    private readonly id: string,
    key: string,
    private readonly progress: Progress,
    private readonly revision = 'main',
  ) {
    this.subject = `${key} ${id}`;
    checkStaysInside(revision, 'model.revision');
    this.cache = new ModelCache(this.settings.cacheFolder, id);
    this.commit = this.cache.commitOf(revision);
    if (this.settings.offline) this.outage = 'HF_HUB_OFFLINE is set';
  }

  /** Without the hub, a cache that may be whole is taken to be so, as it is by transformers. */
  async find(file: string): Promise<string | undefined> {
    checkStaysInside(file, this.subject);
    if (this.commit) {
      const cached = this.cache.snapshotPath(this.commit, file);
      if (existsSync(cached)) return cached;
      if (isBrokenLink(cached)) this.isCachePartial = true;
      if (this.cache.isKnownAbsent(this.commit, file)) return undefined;
    }
    if (!this.outage) {
      try {
        return await this.download(file);
      } catch (error) {
        if (!(error instanceof Unreachable)) {
          throw explainDiskError(error, 'write', this.cache.folder);
        }
        this.outage = error.message;
        if (this.commit && !this.isCachePartial) {
          this.progress(`${this.outage}; using only the cached files of ${this.id}`);
        }
      }
    }
    if (this.isCachePartial) throw this.lacks(file, '');
    return undefined;
  }

  lacks(file: string, wayOut: string): InputError {
    if (this.outage) {
      return new InputError(
        `${this.subject}: ${file} is not in ${this.settings.cacheFolder}, and ${this.outage}; ` +
          `go online, fill the cache with "hf download ${this.id}", or name a folder`,
      );
    }
    if (!this.commit) return this.refusal({ found: false, status: 404 });
    return new InputError(`${this.subject} has no ${file}; ${wayOut}`);
  }

  private pathOnHub(file: string): string {
    const parts = [this.commit ?? this.revision, ...file.split('/')];
    return `${this.id}/resolve/${parts.map(encodeURIComponent).join('/')}`;
  }

  private async download(file: string): Promise<string | undefined> {
    const facts = await describeFile(this.settings, this.pathOnHub(file));
    const { commit = '', etag = '', errorCode } = facts;
    if (!this.commit && isCommit(commit)) {
      this.commit = commit;
      this.cache.saveRevision(this.revision, commit);
    }
    if (errorCode === 'EntryNotFound') {
      if (this.commit) this.cache.saveAbsence(this.commit, file);
      return undefined;
    }
    // A mirror's bare 404 may only mean that it has no copy today, so it is not remembered.
    if (facts.status === 404 && !errorCode) return undefined;
    if (!facts.found) throw this.refusal(facts);
    // A proxy's own page may have an etag, but names no commit.
    if (!this.commit || !isCommit(commit) || !/^\w[\w-]{0,127}$/.test(etag)) {
      throw new Unreachable(`${this.settings.endpoint} does not answer as a hub does`);
    }
    if (!this.cache.hasBlob(etag)) await this.receive(file, etag, facts.size);
    this.cache.linkBlob(etag, this.commit, file);
    this.isCachePartial = true;
    return this.cache.snapshotPath(this.commit, file);
  }

  private async receive(file: string, etag: string, size?: number): Promise<void> {
    this.progress(`Downloading ${file} of ${this.id}`);
    try {
      const response = await fetchFile(this.settings, this.pathOnHub(file));
      await this.cache.saveBlob(etag, reporting(response, this.progress), size);
    } catch (error) {
      if (isDiskError(error)) throw error;
      throw new InputError(
        `${this.subject}: the download of ${file} was cut off or damaged ` +
          `(${networkCause(error)}); try again`,
      );
    }
  }

  private refusal({ status, errorCode }: FileFacts): InputError {
    const { endpoint } = this.settings;
    if (errorCode === 'GatedRepo') {
      return new InputError(
        `${this.subject} is gated; ask for access at ${endpoint}/${this.id}, and set HF_TOKEN`,
      );
    }
    if (errorCode === 'RevisionNotFound') {
      return new InputError(
        `model.revision: ${this.id} has no revision ${this.revision}; name a branch, tag or commit`,
      );
    }
    return new InputError(
      `${this.subject} is not a folder, and ${endpoint} does not offer it (HTTP ${status}); ` +
        'check the spelling and the revision, or set HF_TOKEN if the model is private',
    );
  }
}
