import type { Network } from '../ir/network.js';
import type { Design } from '../target/design/design.js';
import { encodeProgram } from '../target/isa/commands.js';
import type { WeightImage } from '../target/isa/weights.js';
import { buildImages } from './images.js';
import { checkImages } from './limits.js';
import { prepare } from './prepare.js';
import { type Program, planProgram } from './program.js';

/** All that stays in the accelerator's memory from one launch to the next. */
export interface Executable {
  readonly design: Design;
  readonly program: Program;
  readonly commands: Uint8Array;
  readonly weights: readonly WeightImage[];
}

export function compile(design: Design, network: Network): Executable {
  const program = planProgram(design);
  checkImages(design, program);
  const weights = buildImages(design, program, prepare(network));
  return { design, program, commands: encodeProgram(program.commands), weights };
}
