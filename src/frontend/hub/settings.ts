/** The environment variables of the Hugging Face tools, read as their Python client reads them. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { InputError } from '../../support/errors.js';
import { expandHome } from '../../support/files/reading.js';
import { readText } from '../../support/files/text.js';

export interface HubSettings {
  readonly cacheFolder: string;
  /** With no slash at its end. */
  readonly endpoint: string;
  readonly token?: string;
  readonly offline: boolean;
  /** How long the hub may be silent: about a file, and during its download. */
  readonly timeoutSeconds: { readonly HEAD: number; readonly GET: number };
}

const USUAL_TIMEOUT_SECONDS = 10;

/** Node fires a longer timer at once, and people write a huge number to mean no limit. */
export const timerMs = (seconds: number): number => Math.min(seconds * 1000, 2 ** 31 - 1);

function timeout(variable: string): number {
  const seconds = Number(process.env[variable] || 0);
  if (seconds >= 0) return seconds || USUAL_TIMEOUT_SECONDS;
  throw new InputError(`${variable}: ${process.env[variable]} is not a number of seconds`);
}

const proxyVariable = (name: string): string =>
  process.env[`${name}_proxy`] || process.env[`${name.toUpperCase()}_PROXY`] || '';

/**
 * The URL of the proxy, or '' for none. proxy-agent's own choice differs from Python's and curl's:
 * to it, a domain in NO_PROXY has no subdomains, and a proxy with no scheme may speak TLS.
 */
export function proxyFor(address: string): string {
  const { protocol, host, hostname } = new URL(address);
  const covers = (domain: string): boolean =>
    domain === '*' ||
    [host, hostname].some((name) => `.${name}`.endsWith(domain.replace(/^\*?\.?/, '.')));
  const exempt =
    proxyVariable('no')
      .toLowerCase()
      .match(/[^,\s]+/g) ?? [];
  const proxy = proxyVariable(protocol.slice(0, -1)) || proxyVariable('all');
  if (!proxy || exempt.some(covers)) return '';
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (/^(https?|socks(4a?|5h?)?):/i.test(url) && URL.canParse(url)) return url;
  // The value is not shown, since it may hold a password.
  throw new InputError(
    'HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a URL of a proxy; write it as http://HOST:PORT',
  );
}

const expand = (path: string): string => resolve(expandHome(path));

export function hubSettings(): HubSettings {
  const { env } = process;
  const home = expand(env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface'));
  const tokenPath = expand(env.HF_TOKEN_PATH || join(home, 'token'));
  const token = (env.HF_TOKEN || (existsSync(tokenPath) ? readText(tokenPath) : '')).trim();
  if (/[^!-~]/.test(token)) {
    throw new InputError(`HF_TOKEN or ${tokenPath} holds more than a token; log in again`);
  }
  const endpoint = (env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
    throw new InputError(`HF_ENDPOINT: ${endpoint} is not a URL; start it with https://`);
  }
  return {
    cacheFolder: expand(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home, 'hub')),
    endpoint,
    token: token || undefined,
    offline: /^(1|on|yes|true)$/i.test(env.HF_HUB_OFFLINE ?? ''),
    timeoutSeconds: {
      HEAD: timeout('HF_HUB_ETAG_TIMEOUT'),
      GET: timeout('HF_HUB_DOWNLOAD_TIMEOUT'),
    },
  };
}
