/**
 * Each folder of fixtures/released is what a release wrote for its spec.yaml, less the sources.
 * Add a folder when a stored format changes; never write one again.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileImages } from '../../src/api/compile.js';
import { projectFiles } from '../../src/project/project.js';
import { buildBench } from '../../src/sim/simulate.js';
import { loadSpec } from '../../src/spec/spec.js';
import { decodeResults } from '../../src/vectors/results-file.js';
import { openDesign } from '../../src/workflow/problem.js';
import { fixture, scratchFolder } from '../support/checkpoint-runs.js';
import { quiet } from '../support/problems.js';

describe.each(readdirSync(fixture('released')))(
  'a project in the formats of version %s',
  (name) => {
    const folder = fixture(`released/${name}`);
    const spec = () => loadSpec(join(folder, 'spec.yaml'));
    const read = (...path: string[]) => readFileSync(join(...path));

    test('takes new images, with the signature of its bitstream', async () => {
      const out = scratchFolder();
      await compileImages(spec(), { for: folder, out });
      const [magicAndSignature, stored] = [out, folder].map((at) =>
        read(at, 'vectors/program.bin').subarray(0, 16),
      );
      expect(magicAndSignature).toEqual(stored);
    });

    test.each(['icarus', 'hls'] as const)(
      'has images that run on new hardware, in %s',
      async (sim) => {
        const { design } = await openDesign(spec(), quiet);
        const options = { stall: 0, seed: 1 };
        const bench = await buildBench(sim, design, projectFiles(design, true), options, quiet);
        const files = readdirSync(join(folder, 'vectors'));
        const run = await bench.run(
          new Map(files.map((file) => [file, read(folder, 'vectors', file)])),
        );
        expect(run.passed).toBe(true);
        expect(run.results).toEqual(decodeResults(read(folder, 'vectors/expected.bin')));
      },
    );
  },
);
