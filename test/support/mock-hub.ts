/** A Hugging Face hub on loopback, with one tiny model and whatever faults a test gives it. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { load, runFloat, scratchFolder, tiny } from './checkpoint-runs.js';

export const COMMIT = 'c0'.repeat(20);
export const WEIGHTS = 'model.safetensors';
export const model = { checkpoint: 'owner/tiny' };

/** Records the pauses between tries, and skips them. */
function skipPauses(): number[] {
  const pauses: number[] = [];
  const real = setTimeout;
  const spy = vi.spyOn(globalThis, 'setTimeout').mockImplementation((action, ms = 0, ...rest) => {
    const isPause = /onAttemptFailure/.test(new Error().stack ?? '');
    if (isPause) pauses.push(ms / 1000);
    return real(action, isPause ? 0 : ms, ...rest);
  });
  onTestFinished(() => spy.mockRestore());
  return pauses;
}

export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = (): void => server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop, server };
}

export interface Faults {
  /** Answers every request in the hub's place, unless it gives false. */
  readonly answer?: (response: ServerResponse) => unknown;
  /** Answers the requests for one file in the hub's place. */
  readonly answerFor?: Record<string, (response: ServerResponse, method?: string) => void>;
  readonly sendWeights?: (response: ServerResponse, bytes: Buffer) => void;
  /** Like some mirrors, it says no more of an absent file than 404. */
  readonly isMirror?: boolean;
}

/** Like the real hub, it serves small files itself and redirects to another origin for weights. */
export async function mockHub({ answer, answerFor = {}, sendWeights, isMirror }: Faults = {}) {
  const folder = tiny('bert');
  const weights = readFileSync(join(folder, WEIGHTS));
  const sha256 = createHash('sha256').update(weights).digest('hex');
  const requests: string[] = [];
  const tokens = { hub: new Set<unknown>(), storage: new Set<unknown>() };

  const storage = await serve((request, response) => {
    tokens.storage.add(request.headers.authorization);
    if (sendWeights) sendWeights(response, weights);
    else response.end(weights);
  });
  const hub = await serve(({ method, url = '', headers }, response) => {
    requests.push(`${method} ${url}`);
    tokens.hub.add(headers.authorization);
    if (answer && answer(response) !== false) return;
    if (url.startsWith('/old/')) {
      return response.writeHead(307, { location: url.replace('old', 'owner') }).end();
    }
    const file = url.split('/').slice(5).join('/');
    response.setHeader('x-repo-commit', COMMIT);
    if (answerFor[file]) {
      answerFor[file](response, method);
    } else if (file === WEIGHTS) {
      response.writeHead(302, { location: storage.url, 'x-linked-etag': `"${sha256}"` }).end();
    } else if (existsSync(join(folder, file))) {
      const bytes = readFileSync(join(folder, file));
      const etag = `W/"${createHash('sha1').update(bytes).digest('hex')}"`;
      response.writeHead(200, { etag }).end(bytes);
    } else if (isMirror) {
      response.removeHeader('x-repo-commit');
      response.writeHead(404).end();
    } else {
      response.writeHead(404, { 'x-error-code': 'EntryNotFound' }).end();
    }
  });

  const home = scratchFolder();
  for (const name of Object.keys(process.env)) {
    if (/^(HF|HUGGINGFACE)_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  }
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('HF_HOME', home);
  vi.stubEnv('HF_ENDPOINT', `${hub.url}/`);
  const cache = join(home, 'hub/models--owner--tiny');
  return { folder, home, cache, sha256, requests, tokens, stop: hub.stop, pauses: skipPauses() };
}

export const run = async (keys: object) =>
  runFloat(await load(keys), { kind: 'texts', texts: ['a cat'] });
