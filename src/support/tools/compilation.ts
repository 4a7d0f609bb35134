/** Progress of a C++ build, which make does not report, from the files that it leaves. */
import fs from 'node:fs';
import { join } from 'node:path';
import { meter, type Progress } from '../progress.js';

const LOOK_EVERY_MS = 1000;

/** Each file takes this much longer than its size suggests, for the headers that it includes. */
const HEADER_BYTES = 200_000;

/**
 * No time left is shown before this share is done: till then, the pace is that of Verilator's
 * library.
 */
const LEAST_SHARE = 0.1;

/** The sources in a folder and below, each with its cost and whether its object is beside it. */
function sourcesIn(folder: string): { cost: number; compiled: boolean }[] {
  try {
    const names = new Set(fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }));
    return [...names]
      .filter((name) => name.endsWith('.cpp'))
      .map((name) => ({
        cost: HEADER_BYTES + fs.statSync(join(folder, name)).size,
        compiled: names.has(name.replace(/cpp$/, 'o')),
      }));
  } catch {
    return []; // The build has yet to make the folder, or has just removed a file.
  }
}

const costOf = (sources: readonly { cost: number }[]): number =>
  sources.reduce((sum, { cost }) => sum + cost, 0);

/** Runs `build`, which writes sources into `folder` and compiles them there. */
export async function watchCompilation<T>(
  folder: string,
  progress: Progress,
  build: () => Promise<T>,
): Promise<T> {
  let tell: ReturnType<typeof meter> | undefined;
  let told = 0;
  const timer = setInterval(() => {
    const sources = sourcesIn(folder);
    if (sources.length === 0) return;
    // The clock starts with the compiler, once Verilator has written its sources.
    tell ??= meter(progress, (done, total) => `${Math.floor((100 * done) / total)}% compiled`);
    const [done, total] = [costOf(sources.filter(({ compiled }) => compiled)), costOf(sources)];
    if (done === told || done < LEAST_SHARE * total) return;
    told = done;
    tell(done, total);
  }, LOOK_EVERY_MS);
  try {
    return await build();
  } finally {
    clearInterval(timer);
  }
}
