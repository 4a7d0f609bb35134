/** The bit-accurate model, with each layer's result and each command that overflows brought out. */
import { compile, type Executable } from '../../compiler/compile.js';
import {
  countKept,
  type Network,
  type Sequence,
  type SequenceResult,
  type Shape,
} from '../../ir/network.js';
import { drive } from '../../runtime/driver/driver.js';
import { ModelAccelerator } from '../../runtime/emulated-board.js';
import type { Design } from '../../target/design/design.js';
import type { Probe } from '../../target/emulator/machine.js';

export interface TappedResult extends SequenceResult {
  /** For each transformer layer, [unmasked tokens, dim]. */
  readonly layers: readonly Float32Array[];
}

/** The command that ends each transformer layer. */
const lastCommands = ({ block, layers }: Shape): string[] =>
  Array.from(
    { length: block ? layers : 0 },
    (_, layer) => `layer ${layer} ${block?.normFirst ? 'down' : 'FFN norm'}`,
  );

export class TappedModel {
  private readonly executable: Executable;
  private readonly accelerator: ModelAccelerator;
  private readonly overflowed = new Set<number>();

  constructor(
    private readonly design: Design,
    private readonly network: Network,
  ) {
    this.executable = compile(design, network);
    this.accelerator = new ModelAccelerator(this.executable);
  }

  /** The commands that have saturated a value so far, in the program's order. */
  get saturation(): string[] {
    const { labels } = this.executable.program;
    return [...new Set(labels.filter((_, index) => this.overflowed.has(index)))];
  }

  run(sequences: readonly Sequence[]): TappedResult[] {
    const { design, executable } = this;
    const { dim } = design.shape;
    const counts = sequences.map(({ keep }) => countKept(keep));
    const values = counts.reduce((sum, count) => sum + count * dim, 0);
    const streams = new Map(
      lastCommands(design.shape).map((label) => [label, new Float32Array(values)]),
    );

    // Launches take the batch's unmasked tokens in order, with no gaps.
    let tokensDone = 0;
    const results = drive(design, executable.program, this.network, (launch) => {
      const { wide } = this.accelerator.run(launch, this.probe(streams, tokensDone));
      for (const { role, tokens } of launch.tiles) if (role === 'tokens') tokensDone += tokens;
      return wide;
    })(sequences, 'all');

    let end = 0;
    return results.map((result, index) => {
      const start = end;
      end += counts[index] * dim;
      return { ...result, layers: [...streams.values()].map((rows) => rows.subarray(start, end)) };
    });
  }

  private probe(streams: ReadonlyMap<string, Float32Array>, tokensDone: number): Probe {
    const { shape, geometry, fractionBits } = this.design;
    const unit = 2 ** -fractionBits;
    return {
      saturated: (index) => this.overflowed.add(index),
      tap: (index, { firstToken }) => {
        const stream = streams.get(this.executable.program.labels[index]);
        if (!stream) return undefined;
        return (engine, column, token, wide) => {
          const row = (tokensDone + firstToken + token) * shape.dim;
          for (let lane = 0; lane < wide.length; lane++) {
            const place = geometry.hidden.indexOf(engine, column, lane);
            if (place >= 0) stream[row + place] = wide[lane] * unit;
          }
        };
      },
    };
  }
}
