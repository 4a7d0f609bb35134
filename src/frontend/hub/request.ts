/** The two requests that the hub answers about a file: what it is, and its contents. */
import type { HubSettings } from './settings.js';

const MOST_REDIRECTS = 10;

export interface FileFacts {
  readonly found: boolean;
  readonly status: number;
  /** The hub's name for what went wrong, such as `GatedRepo`. */
  readonly errorCode?: string;
  /** The commit that the revision stands for. */
  readonly commit?: string;
  /** The hash by which the cache files the contents. */
  readonly etag?: string;
  readonly size?: number;
}

/** The hub gave no usable answer: there is no network, or it is down or busy. */
export class Unreachable extends Error {}

export function networkCause(error: unknown): string {
  const { cause, message } = error as Error & { cause?: NodeJS.ErrnoException };
  return cause?.message || cause?.code || message;
}

/** Redirects are followed by hand, since only the hub's own origin may see the token. */
async function request(
  { endpoint, token }: HubSettings,
  method: 'HEAD' | 'GET',
  path: string,
): Promise<Response> {
  let url = new URL(`${endpoint}/${path}`);
  const hubOrigin = url.origin;
  for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
    const headers = new Headers({ 'accept-encoding': 'identity', 'user-agent': 'attnforge' });
    if (token && url.origin === hubOrigin) headers.set('authorization', `Bearer ${token}`);
    const response = await fetch(url, { method, headers, redirect: 'manual' }).catch((error) => {
      throw new Unreachable(`${url.host} cannot be reached (${networkCause(error)})`);
    });
    const { status } = response;
    if (!response.ok) await response.body?.cancel();
    if (status === 429 || status >= 500) throw new Unreachable(`${url.host} answers ${status}`);

    const location = status >= 300 && status < 400 && response.headers.get('location');
    // The hub describes a file in the very reply that redirects to its storage.
    const described = method === 'HEAD' && response.headers.has('x-linked-etag');
    if (!location || described || !URL.canParse(location, url.href)) return response;
    url = new URL(location, url);
  }
  throw new Unreachable(`${url.host} redirects without end`);
}

export async function describeFile(settings: HubSettings, path: string): Promise<FileFacts> {
  const { status, headers } = await request(settings, 'HEAD', path);
  // The length of a redirect, or of a compressed reply, is not the file's.
  const isFile = status === 200 && !headers.has('content-encoding');
  const size = headers.get('x-linked-size') ?? (isFile ? headers.get('content-length') : null);
  return {
    size: Number(size) || undefined,
    found: status < 400,
    status,
    errorCode: headers.get('x-error-code') ?? undefined,
    commit: headers.get('x-repo-commit') ?? undefined,
    etag: (headers.get('x-linked-etag') ?? headers.get('etag'))?.replace(/^W\/|"/g, ''),
  };
}

export async function fetchFile(settings: HubSettings, path: string): Promise<Response> {
  const response = await request(settings, 'GET', path);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response;
}
