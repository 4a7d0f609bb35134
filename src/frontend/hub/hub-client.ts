/** The two things that the hub tells about a file: what it is, and its contents. */
import * as fs from 'node:fs';
import { meter, type Progress } from '../../support/progress.js';
import { describeBytes } from '../../support/wording.js';
import { NoAnswer, Transient } from './failures.js';
import { patiently, request } from './request.js';
import type { HubSettings } from './settings.js';

export interface FileFacts {
  readonly status: number;
  /** The hub's name for what went wrong, such as `GatedRepo`. */
  readonly errorCode?: string;
  /** The commit that the revision stands for. */
  readonly commit?: string;
  /** The hash by which the cache files the contents. */
  readonly etag?: string;
  readonly size?: number;
}

const [WHOLE, PART] = [200, 206];

/** Paths are below the endpoint. Each method throws `NoAnswer` when it has run out of tries. */
export class HubClient {
  constructor(
    private readonly settings: HubSettings,
    private readonly progress: Progress,
  ) {}

  describe(path: string): Promise<FileFacts> {
    return patiently(this.progress, () => this.describeOnce(path));
  }

  describeOnce(path: string): Promise<FileFacts> {
    return request(this.settings, { method: 'HEAD', path }, ({ statusCode: status, headers }) => {
      const header = (name: string): string | undefined => headers[name]?.toString();
      // The length of a redirect, or of a compressed reply, is not the file's.
      const isFile = status === WHOLE && !header('content-encoding');
      return {
        status,
        size: Number(header('x-linked-size') ?? (isFile && header('content-length'))) || undefined,
        errorCode: header('x-error-code'),
        commit: header('x-repo-commit'),
        etag: (header('x-linked-etag') ?? header('etag'))?.replace(/^W\/|"/g, ''),
      };
    });
  }

  /**
   * Fills an empty file that is open for appending. A broken download goes on from where it stopped,
   * and one that got further than before has all its tries again.
   */
  async download(path: string, size: number | undefined, descriptor: number): Promise<void> {
    const tell = meter(
      this.progress,
      (done, total) => `${describeBytes(done)} of ${describeBytes(total)}`,
    );
    let [received, furthest] = [0, 0];

    const receiveRest = (): Promise<void> => {
      const headers = received > 0 ? { range: `bytes=${received}-` } : undefined;
      return request(this.settings, { method: 'GET', path, headers }, async (response, body) => {
        const { statusCode: status } = response;
        const goesOn =
          status === PART && response.headers['content-range']?.startsWith(`bytes ${received}-`);
        if (status !== WHOLE && !goesOn) throw new NoAnswer(`the answer was HTTP ${status}`);
        if (!goesOn) {
          fs.ftruncateSync(descriptor);
          received = 0;
        }
        for await (const piece of body) {
          received += piece.length;
          if (received > (size ?? received))
            throw new NoAnswer(`it has more than its ${size} bytes`);
          fs.appendFileSync(descriptor, piece);
          tell(received, size ?? 0);
        }
        if (received < (size ?? 0)) throw new Transient(`${received} of its ${size} bytes came`);
      });
    };

    /** False if it broke off, but got further than before. */
    async function attempt(): Promise<boolean> {
      try {
        await receiveRest();
        return true;
      } catch (error) {
        if (!(error instanceof Transient) || received <= furthest) throw error;
        furthest = received;
        return received === size;
      }
    }

    for (let isWhole = false; !isWhole; ) isWhole = await patiently(this.progress, attempt);
  }
}
