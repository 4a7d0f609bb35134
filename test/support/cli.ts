/** Runs the built command line as a user would. */
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { scratchFile } from './checkpoint-runs.js';

export const inPackage = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const attnforge = (words: string[], env: Record<string, string> = {}) =>
  execa(process.execPath, [inPackage('dist/cli.js'), ...words], { env, reject: false });

/** Standard output must be one JSON object and nothing else. */
export async function attnforgeJson(words: string[], env?: Record<string, string>) {
  const { stdout, stderr, exitCode } = await attnforge([...words, '--json'], env);
  return { ...JSON.parse(stdout), stderr, exitCode };
}

export const specFile = (spec: object) => scratchFile('spec.json', JSON.stringify(spec));

/** Runs Node under `ulimit -v`. */
export const nodeWithin = (kilobytes: number, words: string[]) =>
  execa('bash', ['-c', `ulimit -v ${kilobytes}; exec "$0" "$@"`, process.execPath, ...words], {
    reject: false,
  });
