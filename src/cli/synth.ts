import { synthesise } from '../analysis/synth/synthesise.js';
import { shortages } from '../target/area/resources.js';
import { defineCommand, openSpec, progress, SPEC } from './command.js';
import { describeResources } from './describe.js';

export const synthCommand = defineCommand({
  usage: 'synth <spec>',
  summary: 'Synthesise with Yosys; on an ECP5, place and route too',
  examples: [['synth spec.yaml', 'Count DSPs, LUTs, flip-flops and RAMs']],
  flags: (parser) => parser.positional('spec', SPEC),

  async run(flags) {
    const { design } = await openSpec(flags.spec);
    const { resources, fmaxMHz } = await synthesise(design, progress);
    return {
      json: { resources, fits: shortages(resources, design.device).length === 0, fmaxMHz },
      lines: [
        ...describeResources(design, resources, 'synthesised by Yosys'),
        ...(fmaxMHz
          ? [`${fmaxMHz.toFixed(1)} MHz (routed), against a goal of ${design.clockMHz}`]
          : []),
      ],
    };
  },
});
