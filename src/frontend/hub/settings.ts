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
}

const expand = (path: string): string => resolve(expandHome(path));

export function hubSettings(): HubSettings {
  const { env } = process;
  const home = expand(env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface'));
  const tokenPath = expand(env.HF_TOKEN_PATH || join(home, 'token'));
  const token = (env.HF_TOKEN || (existsSync(tokenPath) ? readText(tokenPath) : '')).trim();
  // Checked here because fetch would quote a malformed header, secret and all, in its error.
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
  };
}
