/** Builds a project's bench, or finds it built, and runs it on some vectors. */
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { decodeResults } from '../../emit/vectors/results-file.js';
import type { WideResults } from '../../runtime/driver/driver.js';
import { ToolError } from '../../support/errors.js';
import { draftPath, writeFiles } from '../../support/files/writing.js';
import type { Progress } from '../../support/progress.js';
import type { Files } from '../../support/templates.js';
import { cachedBuild, inScratchFolder } from '../../support/tools/cache.js';
import { watchCompilation } from '../../support/tools/compilation.js';
import { ifInterrupted } from '../../support/tools/interruption.js';
import { supervise } from '../../support/tools/processes.js';
import { lastLines, requireTool, runTool } from '../../support/tools/tools.js';
import type { Design } from '../../target/design/design.js';
import { BenchLog } from './bench-log.js';
import {
  type BenchOptions,
  RESULTS_FILE,
  SIMULATORS,
  type SimulatorName,
  VECTORS_FOLDER,
  WAVES_FILE,
} from './simulators.js';

export interface Bench {
  /** False if an earlier build served. */
  readonly rebuilt: boolean;
  /** `watch` sees the log after each line. */
  run(vectors: Files, watch?: (log: BenchLog) => void): Promise<BenchRun>;
}

export interface BenchRun {
  readonly log: BenchLog;
  /** A clean exit and a verdict that says so. */
  readonly passed: boolean;
  /** What the hardware computed, if it ran to the end. */
  readonly results?: WideResults;
}

async function runBench(
  [program, ...words]: readonly [string, ...string[]],
  folder: string,
  watch?: (log: BenchLog) => void,
): Promise<BenchRun> {
  const log = new BenchLog();
  const bench = execa(program, words, { cwd: folder, all: true, reject: false, buffer: false });
  const { failed, shortMessage } = await supervise(bench, async () => {
    for await (const line of bench.iterable({ from: 'all' })) {
      log.read(line);
      watch?.(log);
    }
    return bench;
  });
  if (!log.verdict && !log.fault) {
    throw new ToolError(
      `The bench gave no verdict. ${shortMessage ?? ''}\n${lastLines(log.other.join('\n'))}`,
    );
  }
  const path = join(folder, RESULTS_FILE);
  const finished = log.verdict && fs.existsSync(path);
  return {
    log,
    passed: !failed && log.verdict?.passed === true,
    results: finished ? decodeResults(fs.readFileSync(path)) : undefined,
  };
}

/** The dump takes its name when the bench ends, well or badly, but not if it is interrupted. */
function dumpingWaves<T>(path: string, folder: string, run: () => Promise<T>): Promise<T> {
  const draft = draftPath(path);
  fs.symlinkSync(draft, join(folder, WAVES_FILE));
  return ifInterrupted(
    () => fs.rmSync(draft, { force: true }),
    () => run().finally(() => fs.existsSync(draft) && fs.renameSync(draft, path)),
  );
}

export async function buildBench(
  name: SimulatorName,
  design: Design,
  project: Files,
  options: BenchOptions,
  progress: Progress,
): Promise<Bench> {
  const simulator = SIMULATORS[name];
  const tools = await Promise.all(simulator.tools.map(requireTool));
  const product = simulator.product(options);
  const sources = new Map([...project].filter(([path]) => simulator.sources.test(path)));
  // The makefile takes OPTIMISE from the environment, and a slow build must not serve for a fast one.
  const versions = [product, process.env.OPTIMISE ?? '', ...tools.map(({ version }) => version)];
  const { path, rebuilt } = await cachedBuild(name, versions, sources, async (folder) => {
    progress(`Building the ${name} bench`);
    await watchCompilation(join(folder, 'build'), progress, () =>
      runTool('make', ['-f', simulator.makefile, 'BUILD=build', product], folder),
    );
    return join(folder, product);
  });
  return {
    rebuilt,
    run: (vectors, watch) =>
      inScratchFolder((folder) => {
        writeFiles(join(folder, VECTORS_FOLDER), vectors);
        const run = (): Promise<BenchRun> =>
          runBench(simulator.command(path, design, options), folder, watch);
        return options.waves ? dumpingWaves(resolve(options.waves), folder, run) : run();
      }),
  };
}
