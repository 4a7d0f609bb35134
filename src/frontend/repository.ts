/** The files of a checkpoint, wherever they are kept. */
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { z } from 'zod';
import { InputError } from '../support/errors.js';
import { readJson } from '../support/files/json.js';
import { isBrokenLink } from '../support/files/reading.js';

/** A file could not be fetched, which says nothing of whether it exists. */
export class FetchError extends InputError {}

export interface Repository {
  /** What messages call it: the spec's key and its value. */
  readonly subject: string;
  /** The local path of a file, fetched if need be; undefined when there is no such file. */
  find(file: string): Promise<string | undefined>;
  /** The error for a file that is needed but was not found. */
  lacks(file: string, wayOut: string): InputError;
}

export async function requireFile(
  repository: Repository,
  file: string,
  wayOut: string,
): Promise<string> {
  const path = await repository.find(file);
  if (!path) throw repository.lacks(file, wayOut);
  return path;
}

/** Undefined when there is no such file. */
export async function findJson<Value>(
  repository: Repository,
  file: string,
  schema: z.ZodType<Value>,
): Promise<Value | undefined> {
  const path = await repository.find(file);
  return path ? readJson(path, schema) : undefined;
}

/** Index files name other files, and must not be able to reach any outside their checkpoint. */
export function checkStaysInside(file: string, subject: string): void {
  if (file.split('/').some((part) => ['', '.', '..'].includes(part) || /[\\:\0]/.test(part))) {
    throw new InputError(
      `${subject} refers to ${JSON.stringify(file)}, which is not a plain path inside it; ` +
        'correct that name',
    );
  }
}

/** `key` is the spec key that names the folder. */
export function folderRepository(folder: string, key: string): Repository {
  const subject = `${key} ${folder}`;
  if (!existsSync(folder)) {
    throw new InputError(`${subject} does not exist; name a folder, or a hub id as owner/name`);
  }
  if (!statSync(folder).isDirectory()) {
    throw new InputError(`${subject} is a file; name its folder, ${dirname(folder)}`);
  }
  const cached = /^models--(.+)$/.exec(basename(folder))?.[1].replace('--', '/');
  if (cached && existsSync(join(folder, 'snapshots'))) {
    throw new InputError(
      `${subject} is a model's place in the hub cache; name ${cached}, or a folder in its snapshots`,
    );
  }
  return {
    subject,
    async find(file) {
      checkStaysInside(file, subject);
      const path = join(folder, file);
      if (isBrokenLink(path)) {
        throw new InputError(
          `${subject}: ${file} is a link to a file that is not there; ` +
            'copy the folder again with cp -rL, or name its hub id',
        );
      }
      return existsSync(path) ? path : undefined;
    },
    lacks: (file, wayOut) => new InputError(`${subject} has no ${file}; ${wayOut}`),
  };
}
