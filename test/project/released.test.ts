/**
 * Each folder of fixtures/released is what a release wrote for its spec.yaml, less the sources.
 * Add a folder when a stored format changes; never write one again.
 */
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildBench } from '../../src/analysis/sim/simulate.js';
import { compileImages } from '../../src/api/compile.js';
import { openDesign } from '../../src/api/open-design.js';
import { projectFiles } from '../../src/emit/project/project.js';
import { decodeResults } from '../../src/emit/vectors/results-file.js';
import { loadSpec } from '../../src/frontend/spec/spec.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { decodeProgram } from '../../src/target/isa/commands.js';
import { fixture, scratchFolder } from '../support/checkpoint-runs.js';
import { IMAGE_HEADER_BYTES } from '../support/damaged-vectors.js';
import { decoderTensors } from '../support/decoders.js';
import { quiet } from '../support/problems.js';

/** A checkpoint is kept as its config.json alone. */
function withWeights(kept: string): string {
  const config = join(kept, 'config.json');
  if (!existsSync(config)) return kept;
  const folder = scratchFolder();
  cpSync(kept, folder, { recursive: true });
  const tensors = decoderTensors(JSON.parse(readFileSync(config, 'utf8')));
  writeTensors(join(folder, 'model.safetensors'), tensors);
  return folder;
}

describe.each(readdirSync(fixture('released')))(
  'a project in the formats of version %s',
  (name) => {
    const folder = fixture(`released/${name}`);
    const spec = () => loadSpec(join(withWeights(folder), 'spec.yaml'));
    const read = (...path: string[]) => readFileSync(join(...path));

    test('takes new images, with the signature of its bitstream', async () => {
      const out = scratchFolder();
      await compileImages(spec(), { for: folder, out });
      const [headerAndSetup, stored] = [out, folder].map((at) => {
        const image = read(at, 'vectors/program.bin');
        const [setup] = decodeProgram(Uint8Array.from(image.subarray(IMAGE_HEADER_BYTES)));
        return [image.subarray(0, 16), setup.signature];
      });
      expect(headerAndSetup).toEqual(stored);
      expect(read(out, 'vectors/program.txt').toString()).not.toContain('hadamard');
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
