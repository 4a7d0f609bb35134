/**
 * Replaces files of a folder together. Each is drafted beside its place, and none is renamed until
 * all are whole. A plan, written first, keeps other runs out, and tells the next one what a killed
 * run left behind.
 */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { InputError } from '../../support/errors.js';
import { type Contents, piecesOf } from '../../support/files/contents.js';
import { ifInterrupted } from '../../support/tools/interruption.js';
import { type Hashes, MANIFEST, manifestText, readManifest } from './manifest.js';
import { makeMoves, makeMovesUnstoppably } from './moves.js';

const PLAN = /^\.attnforge\.(\d+-[0-9a-f]+)\.plan$/;

/** This process's live runs. Its process id alone would not tell them from those of a killed run. */
const runsUnderWay = new Set<string>();

/** One run's plan and drafts. Its `id` starts with that of its process. */
class Run {
  readonly plan: string;

  constructor(
    private readonly folder: string,
    readonly id: string,
  ) {
    this.plan = join(folder, `.attnforge.${id}.plan`);
  }

  get pid(): number {
    return Number.parseInt(this.id, 10);
  }

  isUnderWay(): boolean {
    if (this.pid === process.pid) return runsUnderWay.has(this.id);
    try {
      return process.kill(this.pid, 0);
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === 'EPERM';
    }
  }

  /** A plan that is cut off had no drafts yet. */
  hashes(): Hashes {
    return readManifest(this.plan) ?? new Map();
  }

  draftOf(name: string): string {
    return join(this.folder, dirname(name), `.${basename(name)}.${this.id}.incomplete`);
  }

  removeDrafts(): void {
    const drafts = [...this.hashes().keys(), MANIFEST].map((name) => this.draftOf(name));
    for (const draft of drafts.filter(fs.existsSync)) fs.rmSync(draft, { force: true });
  }
}

export class Drafts {
  private readonly run: Run;
  private readonly drafted: string[] = [];
  private readonly newFolders: string[] = [];
  private killed: Run[] = [];
  private renaming = false;

  private constructor(private readonly folder: string) {
    this.run = new Run(folder, `${process.pid}-${randomBytes(4).toString('hex')}`);
  }

  /** What `use` has not put in place when it ends, or the process does, is removed. */
  static of<T>(folder: string, planned: Hashes, use: (drafts: Drafts) => Promise<T>): Promise<T> {
    const drafts = new Drafts(folder);
    const close = (): void => drafts.close();
    return ifInterrupted(close, async () => {
      try {
        drafts.open(planned);
        return await use(drafts);
      } finally {
        close();
      }
    });
  }

  /** What killed runs meant to write. They may have put some of it in place. */
  unfinished(): Hashes[] {
    return this.killed.map((run) => run.hashes());
  }

  /** `name` is the manifest, or a planned file. */
  async add(name: string, contents: Contents): Promise<void> {
    this.makeFolder(dirname(join(this.folder, name)));
    const descriptor = fs.openSync(this.run.draftOf(name), 'w');
    try {
      for (const piece of piecesOf(contents)) {
        fs.writeFileSync(descriptor, piece);
        await this.heedSignals();
      }
      // Some file systems find that they are full only now.
      if (fs.existsSync(join(this.folder, name))) fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    this.drafted.push(name);
  }

  /** Synchronous, so that no signal's handler can cut it short. */
  putInPlace(toRemove: readonly string[]): void {
    this.renaming = true;
    const hasEarlierFiles = fs.existsSync(join(this.folder, MANIFEST));
    (hasEarlierFiles ? makeMovesUnstoppably : makeMoves)([
      ...toRemove.map((name) => ({ from: join(this.folder, name) })),
      ...this.drafted.map((name) => ({
        from: this.run.draftOf(name),
        to: join(this.folder, name),
      })),
      ...[...this.killed, this.run].map(({ plan }) => ({ from: plan })),
    ]);
  }

  private open(planned: Hashes): void {
    runsUnderWay.add(this.run.id);
    this.makeFolder(this.folder);
    fs.writeFileSync(this.run.plan, manifestText(planned));
    const others = fs
      .readdirSync(this.folder)
      .flatMap((name) => PLAN.exec(name)?.[1] ?? [])
      .filter((id) => id !== this.run.id)
      .map((id) => new Run(this.folder, id));
    const rival = others.find((run) => run.isUnderWay());
    if (rival) {
      throw new InputError(
        `Another run (process ${rival.pid}) is writing to ${this.folder}; wait for it, ` +
          `or remove ${rival.plan} if there is none`,
      );
    }
    this.killed = others;
    for (const run of others) run.removeDrafts();
  }

  private close(): void {
    if (!runsUnderWay.delete(this.run.id)) return;
    this.run.removeDrafts();
    // After a failed rename the plan stays, as that of a killed run does.
    if (this.renaming) return;
    if (fs.existsSync(this.run.plan)) fs.rmSync(this.run.plan);
    for (const folder of this.newFolders.toReversed()) {
      if (fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
    }
  }

  /** A program that embeds us may outlive a signal, but the drafts do not. */
  private async heedSignals(): Promise<void> {
    await setImmediate();
    if (!runsUnderWay.has(this.run.id)) throw new Error(`Writing ${this.folder} was interrupted`);
  }

  private makeFolder(folder: string): void {
    if (fs.existsSync(folder)) return;
    this.makeFolder(dirname(folder));
    fs.mkdirSync(folder, { recursive: true });
    this.newFolders.push(folder);
  }
}
