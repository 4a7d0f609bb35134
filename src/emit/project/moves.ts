/** The last step of replacing a project's files, which must happen whole or not at all. */
import { type SpawnSyncOptions, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';

/** In order. A file with nowhere to go is removed. */
export type Moves = readonly { readonly from: string; readonly to?: string }[];

const MOVER = fileURLToPath(new URL('../../../dist/emit/project/mover.js', import.meta.url));

/** Skips those that were made already. */
export function makeMoves(moves: Moves): void {
  for (const { from, to } of moves) {
    if (to === undefined) fs.rmSync(from, { force: true });
    else if (fs.existsSync(from)) fs.renameSync(from, to);
  }
}

/**
 * Makes them in a process with a session of its own, which finishes even if this one is killed.
 * Should it fail, they are tried here, which also tells why.
 */
export function makeMovesUnstoppably(moves: Moves): void {
  const options = { input: JSON.stringify(moves), detached: true, windowsHide: true };
  const { status } = spawnSync(process.execPath, [MOVER], options as SpawnSyncOptions);
  if (status !== 0) makeMoves(moves);
}
