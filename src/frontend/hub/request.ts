/**
 * One request to the hub, and trying it again as the hub's Python client does. It is not Node's
 * `fetch`, which reads no proxy variables, and crashes under `ulimit -v` since it needs WebAssembly.
 */
import { once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import got, { MaxRedirectsError, type PlainResponse, RequestError } from 'got';
import pRetry from 'p-retry';
import { ProxyAgent } from 'proxy-agent';
import { InputError } from '../../support/errors.js';
import { describeDuration, type Progress } from '../../support/progress.js';
import { NoAnswer, Transient } from './failures.js';
import { type HubSettings, proxyFor, timerMs } from './settings.js';

const isTransient = (status: number): boolean => status === 408 || status === 429 || status >= 500;

/** The hub says `ratelimit: "resolvers";r=0;t=55` when no requests remain for 55 seconds. */
function secondsToWait({ headers }: PlainResponse): number {
  const reset = /;\s*r=0\s*;\s*t=(\d+)/.exec(`${headers.ratelimit}`)?.[1];
  return Number(reset ?? headers['retry-after']) || 0;
}

export interface Question {
  readonly method: 'HEAD' | 'GET';
  /** Below the endpoint. */
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Ends with the reply, or once nothing has arrived for the method's time limit. */
export async function request<Result>(
  { endpoint, token, timeoutSeconds }: HubSettings,
  { method, path, headers }: Question,
  read: (response: PlainResponse, body: AsyncIterable<Buffer>) => Promise<Result> | Result,
): Promise<Result> {
  const hub = new URL(endpoint);
  let { host } = hub;
  // One signal also ends the wait for a proxy's tunnel, which got's own time limits leave open.
  const finished = new AbortController();
  const { signal } = finished;
  // Each redirect adds listeners.
  setMaxListeners(0, signal);
  const silence = setTimeout(() => finished.abort(), timerMs(timeoutSeconds[method]));
  const agent = new ProxyAgent({ getProxyForUrl: proxyFor, ...{ signal } });
  const stream = got.stream(`${endpoint}/${path}`, {
    method,
    headers: {
      'accept-encoding': 'identity',
      'user-agent': 'attnforge',
      authorization: token && `Bearer ${token}`,
      ...headers,
    },
    agent: { http: agent, https: agent },
    signal,
    throwHttpErrors: false,
    // The hub describes a file in the very reply that redirects to its storage.
    followRedirect: (response) => method === 'GET' || !response.headers['x-linked-etag'],
    hooks: {
      beforeRedirect: [
        (next) => {
          const url = next.url as URL;
          host = url.host;
          if (url.origin !== hub.origin) next.headers.authorization = undefined;
        },
      ],
    },
  });
  stream.on('downloadProgress', () => silence.refresh());
  try {
    const [response] = (await once(stream, 'response')) as [PlainResponse];
    if (!isTransient(response.statusCode)) return await read(response, stream);
    throw new Transient(`${host} answers ${response.statusCode}`, secondsToWait(response));
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    if (error.cause instanceof InputError) throw error.cause;
    if (error instanceof MaxRedirectsError) throw new NoAnswer(`${host} redirects without end`);
    if (signal.aborted) throw new Transient(`${host} sent nothing for ${timeoutSeconds[method]} s`);
    throw new Transient(`the connection to ${host} failed (${error.message || error.code})`);
  } finally {
    clearTimeout(silence);
    stream.on('error', () => {}).destroy();
    finished.abort();
  }
}

/** Tries up to five more times, after 1, 2, 4, 8 and 8 seconds and any wait that the hub asks for. */
export const patiently = <Result>(
  progress: Progress,
  attempt: () => Promise<Result>,
): Promise<Result> =>
  pRetry(attempt, {
    retries: 5,
    minTimeout: 1000,
    maxTimeout: 8000,
    async shouldRetry({ error }) {
      if (!(error instanceof Transient)) return false;
      const wait = error.seconds > 0 ? ` in ${describeDuration(error.seconds)}` : '';
      progress(`Trying again${wait}, since ${error.message}`);
      await sleep(timerMs(error.seconds));
      return true;
    },
  });
