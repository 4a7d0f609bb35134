/** Yosys: the user's own, or else its WebAssembly build, which is installed with attnforge. */
import { fileURLToPath } from 'node:url';
import { findTool, runTool } from '../../support/tools/tools.js';
import { addressLimit, SMALL_RESERVATIONS } from '../../support/webassembly.js';

export interface Yosys {
  readonly version: string;
  readonly bundled: boolean;
  /** The script may read any file in `folder`, and write new ones at its top. */
  run(script: string, folder: string): Promise<string>;
}

const WASM_COMMAND = fileURLToPath(
  new URL('../../../dist/analysis/synth/wasm-yosys.js', import.meta.url),
);

const wasmCommand = (): string[] => [
  process.execPath,
  ...(Number.isFinite(addressLimit()) ? [SMALL_RESERVATIONS] : []),
  WASM_COMMAND,
];

export async function findYosys(): Promise<Yosys> {
  const found = await findTool('yosys');
  const native = found?.recentEnough ? found : undefined;
  const [command, ...words] = native ? [native.command] : wasmCommand();
  return {
    version: native?.version ?? (await import('@yowasp/yosys')).version,
    bundled: !native,
    run: (script, folder) => runTool(command, [...words, '-q', '-p', script], folder),
  };
}
