import { SIMULATOR_NAMES } from '../analysis/sim/simulators.js';
import { RANGES } from '../api/options.js';
import { SATURATED } from '../support/progress.js';
import {
  choiceFlag,
  DECODER_FLAGS,
  defineCommand,
  INPUT_FLAGS,
  openSpec,
  optionsOf,
  progress,
  SEED_FLAG,
  SPEC,
  wholeFlag,
} from './command.js';
import { describeVerdict } from './describe.js';

export const verifyCommand = defineCommand({
  usage: 'verify <spec>',
  summary: 'Simulate the hardware, and compare it with the model',
  examples: [
    ['verify spec.yaml', 'On Verilator, with a seeded input'],
    ['verify spec.yaml --sim hls --stall 30', 'The HLS C++, with stalls'],
  ],
  flags: (parser) =>
    parser.positional('spec', SPEC).options({
      sim: choiceFlag('sim', SIMULATOR_NAMES, 'The simulator, by default verilator'),
      seed: SEED_FLAG,
      stall: wholeFlag('stall', RANGES.stall, 'Stall every channel this percentage of the time'),
      waves: { type: 'boolean', describe: 'Dump the signals to NAME.vcd, in this folder' },
      ...INPUT_FLAGS,
      ...DECODER_FLAGS,
    }),

  async run(flags) {
    const { verifyDesign } = await import('../api/verify.js');
    const opened = await openSpec(flags.spec);
    const verdict = await verifyDesign(opened, optionsOf(flags));
    if (verdict.saturated) progress(SATURATED);
    const lines = describeVerdict(opened.design, verdict);
    return { json: verdict, lines, failed: !verdict.passed };
  },
});
