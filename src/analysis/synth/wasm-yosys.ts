/**
 * A `yosys` command made of the WebAssembly build. It is a process of its own, since it blocks for
 * minutes. Yosys sees a copy of the current folder, and the files that it adds there are kept.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { Exit, runYosys, type Tree } from '@yowasp/yosys';

const readTree = (folder: string): Tree =>
  Object.fromEntries(
    fs.readdirSync(folder, { withFileTypes: true }).map((entry) => {
      const path = join(folder, entry.name);
      return [entry.name, entry.isDirectory() ? readTree(path) : fs.readFileSync(path)];
    }),
  );

function print(bytes: Uint8Array | null): void {
  // Copied, because the bytes lie in memory that Yosys goes on using.
  if (bytes) process.stderr.write(bytes.slice());
}

const given = readTree('.');
try {
  const options = { stdout: print, stderr: print, decodeASCII: false };
  const files = await runYosys(process.argv.slice(2), given, options);
  for (const [name, contents] of Object.entries(files ?? {})) {
    if (contents instanceof Uint8Array && !(name in given)) fs.writeFileSync(name, contents);
  }
} catch (error) {
  if (!(error instanceof Exit)) {
    console.error(`${error}\nThis Yosys has only 4 GB of memory; a native one may do better`);
  }
  process.exitCode = 1;
}
