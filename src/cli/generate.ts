import {
  DECODER_FLAGS,
  defineCommand,
  INPUT_FLAGS,
  openSpec,
  optionsOf,
  pathFlag,
  pathsFlag,
  SEED_FLAG,
  SPEC,
} from './command.js';

export const generateCommand = defineCommand({
  usage: 'generate <spec>',
  summary: 'Write the hardware, its benches and golden vectors',
  examples: [
    ['generate spec.yaml --out build/demo', 'Then: make -C build/demo sim-verilator'],
    ['generate bert.yaml --out build/bert --no-weights', 'The hardware alone, from config.json'],
    ['generate embed.yaml --with rerank.yaml --out build/both', 'One bitstream for two models'],
  ],
  flags: (parser) =>
    parser.positional('spec', SPEC).options({
      out: { ...pathFlag('out', 'The folder to write'), demandOption: true },
      with: pathsFlag('with', 'The spec of another model that the hardware must run; repeat it'),
      weights: {
        type: 'boolean',
        default: true,
        describe: '--no-weights writes only the hardware',
      },
      force: {
        type: 'boolean',
        default: false,
        describe: 'Overwrite files that you wrote or edited, and accept a design that does not fit',
      },
      seed: SEED_FLAG,
      ...INPUT_FLAGS,
      ...DECODER_FLAGS,
    }),

  async run(flags) {
    const { generateProject } = await import('../api/generate.js');
    const json = await generateProject(await openSpec(flags.spec), optionsOf(flags));
    return {
      json,
      lines: [`Wrote ${json.files.length} files to ${json.out}; its README.md says what to run`],
    };
  },
});
