/** The bit-accurate model, with each layer's result brought out. */
import { compile, type Executable } from '../../compiler/compile.js';
import { fractionBitsOf } from '../../compiler/wide-range.js';
import type { Graph, Node } from '../../ir/graph.js';
import { countKept, type Sequence, type SequenceResult } from '../../ir/sequence.js';
import { drive } from '../../runtime/driver/driver.js';
import { ModelAccelerator } from '../../runtime/emulated-board.js';
import type { Design } from '../../target/design/design.js';
import type { Probe } from '../../target/emulator/machine.js';

export interface TappedResult extends SequenceResult {
  /** For each of `tappedLayers`, [unmasked tokens, dim]. */
  readonly layers: readonly Float32Array[];
}

/** Attention alone has no layers to tell apart from its output. */
export const tappedLayers = ({ nodes, layerResults }: Graph): readonly Node[] =>
  nodes.some(({ op }) => op === 'norm') ? layerResults : [];

export class TappedModel {
  readonly accelerator: ModelAccelerator;
  private readonly executable: Executable;

  /** `graph` has been tuned. */
  constructor(
    private readonly design: Design,
    private readonly graph: Graph,
  ) {
    this.executable = compile(design, graph);
    this.accelerator = new ModelAccelerator(this.executable);
  }

  run(sequences: readonly Sequence[]): TappedResult[] {
    const { design, executable } = this;
    const { dim } = design.shape;
    const counts = sequences.map(({ keep }) => countKept(keep));
    const values = counts.reduce((sum, count) => sum + count * dim, 0);
    const streams = new Map(
      tappedLayers(this.graph).map((tensor) => [tensor, new Float32Array(values)]),
    );

    // Launches take the batch's unmasked tokens in order, with no gaps.
    let tokensDone = 0;
    const results = drive(design, executable.program, (launch) => {
      const { wide } = this.accelerator.run(launch, this.tap(streams, tokensDone));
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

  private tap(streams: ReadonlyMap<Node, Float32Array>, tokensDone: number): Probe['tap'] {
    const { shape, geometry } = this.design;
    return (index, { firstToken }) => {
      const { result } = this.executable.program.origins[index];
      const stream = result && streams.get(result);
      if (!stream) return undefined;
      const unit = 2 ** -fractionBitsOf(this.design, result);
      return (engine, column, token, wide) => {
        const row = (tokensDone + firstToken + token) * shape.dim;
        for (let lane = 0; lane < wide.length; lane++) {
          const place = geometry.hidden.indexOf(engine, column, lane);
          if (place >= 0) stream[row + place] = wide[lane] * unit;
        }
      };
    };
  }
}
