/** The record of what was written, by which a later run tells its own files from the user's. */
import fs from 'node:fs';
import { isAbsolute } from 'node:path';
import { z } from 'zod';

export const MANIFEST = '.attnforge.json';

/** Each file's hash, by its path in the folder. */
export type Hashes = ReadonlyMap<string, string>;

const isInside = (path: string): boolean =>
  !isAbsolute(path) && !path.split(/[/\\]/).includes('..');

const manifestSchema = z.object({
  version: z.literal(1),
  files: z.record(z.string().refine(isInside), z.string()),
});

export const manifestText = (hashes: Hashes): string =>
  `${JSON.stringify({ version: 1, files: Object.fromEntries([...hashes].sort()) }, null, 2)}\n`;

/** Undefined if the file is there but is not one of ours. */
export function readManifest(path: string): Hashes | undefined {
  if (!fs.existsSync(path)) return new Map();
  try {
    const { files } = manifestSchema.parse(JSON.parse(fs.readFileSync(path, 'utf8')));
    return new Map(Object.entries(files));
  } catch {
    return undefined;
  }
}
