/** Folders that several tests of a file share, such as that of a build. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const folders: string[] = [];

/** Removed when the test file ends. Its name has a space, as a user's may. */
export function lastingFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'attnforge tests '));
  folders.push(folder);
  return folder;
}

export function removeLastingFolders(): void {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
}
