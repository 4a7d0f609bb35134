/** Plans a design's program. It depends on shapes alone; `images.ts` fills in the weights. */
import { setupCommand } from '../target/design/compatibility.js';
import type { Design } from '../target/design/design.js';
import type { Command } from '../target/isa/commands.js';
import { AttentionCompiler } from './attention.js';
import { at, type Placement, ProgramBuilder, toBlocks } from './builder.js';
import { CoreCompiler } from './core.js';
import { FormCompiler } from './forms.js';
import { checkFields } from './limits.js';
import { TransformerCompiler } from './transformer.js';
import { goesByLayer, layOutWork, type WorkLayout } from './work-layout.js';

export interface Program {
  readonly commands: readonly Command[];
  readonly labels: readonly string[];
  readonly placements: readonly Placement[];
  /** Size of each engine's weight image. */
  readonly weightLines: number;
  readonly work: WorkLayout;
}

function compileBareAttention(
  builder: ProgramBuilder,
  attention: AttentionCompiler,
  design: Design,
  { blockInput, output }: WorkLayout,
): void {
  const hidden = toBlocks(design.geometry.blockBuffer.hidden);
  const write = (): void => attention.writeKeysAndValues(0);
  const attend = (): void => attention.attend(0, { store: 'wide', ...at(output) });
  const eachTile = (...steps: (() => void)[]): void =>
    builder.repeat('tokens', () => {
      builder.map('input', blockInput.columns, { load: 'blocks', ...at(blockInput), ...hidden });
      for (const step of steps) step();
    });
  if (goesByLayer(design)) {
    eachTile(write);
    attention.forms.summarise(0);
    eachTile(attend);
  } else {
    eachTile(write, attend);
  }
}

export function planProgram(design: Design): Program {
  const { shape } = design;
  const { block } = shape;
  const work = layOutWork(design);
  const builder = new ProgramBuilder(design);
  const forms = new FormCompiler(builder, design, work);
  const attention = new AttentionCompiler(builder, forms, design, work);

  builder.add('start', setupCommand(design, work.lines));
  if (shape.core) new CoreCompiler(builder, forms, design, work).compile();
  else if (block) new TransformerCompiler(builder, attention, design, block, work).compile();
  else compileBareAttention(builder, attention, design, work);
  builder.add('end', { opcode: 'halt' });

  const { commands, labels, placements, weightLines } = builder;
  const program = { commands, labels, placements, weightLines, work };
  checkFields(design, program);
  return program;
}
