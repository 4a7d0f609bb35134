/**
 * A model on the Hugging Face hub: from the cache, or else downloaded into it. Many of its files are
 * optional, yet change the answer. So a file is absent only if the hub says so, now or on record.
 */
import { existsSync } from 'node:fs';
import { InputError } from '../../support/errors.js';
import { explainDiskError } from '../../support/files/disk-errors.js';
import type { Progress } from '../../support/progress.js';
import { checkStaysInside, FetchError, type Repository } from '../repository.js';
import { isCommit, ModelCache } from './cache.js';
import { NoAnswer } from './failures.js';
import type { FileFacts, HubClient } from './hub-client.js';
import { hubSettings } from './settings.js';

export class HubRepository implements Repository {
  readonly subject: string;
  private readonly settings = hubSettings();
  private readonly cache: ModelCache;
  /** Fixed by the cache or the first reply, so that all files come from one commit. */
  private commit: string | undefined;
  /** Some reply has named a commit, so it is a hub that answers, and not a proxy's page. */
  private hubHasAnswered = false;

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
  }

  async find(file: string): Promise<string | undefined> {
    checkStaysInside(file, this.subject);
    const { cache, commit } = this;
    if (commit && existsSync(cache.snapshotPath(commit, file)))
      return cache.snapshotPath(commit, file);
    const exists = commit ? cache.commitHas(commit, file) : undefined;
    if (exists === false) return undefined;
    const mayBeAbsent = commit !== undefined && !exists;
    const mirrorLackedIt = mayBeAbsent && cache.saidAbsent('mirror', commit, file);

    if (this.settings.offline) {
      if (mirrorLackedIt || (mayBeAbsent && cache.isWholeDownload(commit))) return undefined;
      throw this.notCached(file, 'HF_HUB_OFFLINE is set');
    }
    try {
      // Loaded only now, since most runs find all that they need in the cache.
      const { HubClient } = await import('./hub-client.js');
      const hub = new HubClient(this.settings, this.progress);
      const path = this.pathOnHub(file);
      const facts = await (mirrorLackedIt ? hub.describeOnce(path) : hub.describe(path));
      const found = await this.fetch(hub, file, facts);
      if (exists && !found) throw new NoAnswer(`${this.settings.endpoint} no longer offers it`);
      return found;
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw explainDiskError(error, 'write', cache.folder);
      if (mirrorLackedIt) return undefined;
      throw this.notCached(file, error.message);
    }
  }

  lacks(file: string, wayOut: string): InputError {
    if (!this.commit) return this.refusal({ status: 404 });
    return new InputError(`${this.subject} has no ${file}; ${wayOut}`);
  }

  private pathOnHub(file: string): string {
    const parts = [this.commit ?? this.revision, ...file.split('/')];
    return `${this.id}/resolve/${parts.map(encodeURIComponent).join('/')}`;
  }

  private async fetch(hub: HubClient, file: string, facts: FileFacts): Promise<string | undefined> {
    const { status, commit = '', etag = '', errorCode } = facts;
    this.hubHasAnswered ||= isCommit(commit);
    if (!this.commit && isCommit(commit)) {
      this.commit = commit;
      this.cache.saveRevision(this.revision, commit);
    }
    if (errorCode === 'EntryNotFound' || (status === 404 && !errorCode)) {
      if (!errorCode) await this.checkHubAnswers(hub);
      if (this.commit) this.cache.saveAbsence(errorCode ? 'hub' : 'mirror', this.commit, file);
      return undefined;
    }
    if (status >= 400) throw this.refusal(facts);
    // A proxy's own page may have an etag, but names no commit.
    if (!this.commit || !isCommit(commit) || !/^\w[\w-]{0,127}$/.test(etag)) throw this.notAHub();
    if (!this.cache.hasBlob(etag)) await this.receive(hub, file, etag, facts.size);
    this.cache.linkBlob(etag, this.commit, file);
    return this.cache.snapshotPath(this.commit, file);
  }

  /** A proxy or a wrong endpoint gives a bare 404 for everything, even for a file that we have. */
  private async checkHubAnswers(hub: HubClient): Promise<void> {
    const [cached] = this.commit ? this.cache.filesOf(this.commit) : [];
    if (this.hubHasAnswered || !cached) return;
    const { commit = '' } = await hub.describe(this.pathOnHub(cached));
    this.hubHasAnswered = isCommit(commit);
    if (!this.hubHasAnswered) throw this.notAHub();
  }

  private async receive(hub: HubClient, file: string, etag: string, size?: number): Promise<void> {
    this.progress(`Downloading ${file} of ${this.id}`);
    try {
      await this.cache.saveBlob(etag, (draft) => hub.download(this.pathOnHub(file), size, draft));
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw error;
      throw new FetchError(
        `${this.subject}: the download of ${file} was cut off or damaged: ${error.message}; try again`,
      );
    }
  }

  private notAHub(): NoAnswer {
    return new NoAnswer(`${this.settings.endpoint} does not answer as a hub does`);
  }

  private notCached(file: string, cause: string): InputError {
    const folder = this.commit
      ? `the folder ${this.cache.snapshotPath(this.commit, '')} to use only the files that are there`
      : 'a folder';
    return new FetchError(
      `${this.subject}: ${file} is not in the cache, and ${cause}; run this once with the hub ` +
        `in reach, fill the cache with "hf download ${this.id}", or name ${folder}`,
    );
  }

  private refusal({ status, errorCode }: FileFacts): InputError {
    const { endpoint } = this.settings;
    if (status === 407) {
      return new FetchError(
        `${this.subject}: the proxy wants a password; give it as http://USER:PASSWORD@HOST:PORT`,
      );
    }
    if (errorCode === 'GatedRepo') {
      return new FetchError(
        `${this.subject} is gated; ask for access at ${endpoint}/${this.id}, and set HF_TOKEN`,
      );
    }
    if (errorCode === 'RevisionNotFound') {
      return new FetchError(
        `model.revision: ${this.id} has no revision ${this.revision}; name a branch, tag or commit`,
      );
    }
    return new FetchError(
      `${this.subject} is not a folder, and ${endpoint} does not offer it (HTTP ${status}); ` +
        'check the spelling and the revision, or set HF_TOKEN if the model is private',
    );
  }
}
