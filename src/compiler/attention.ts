/** The commands of one attention sublayer, whose input is the block buffer's `hidden`. */
import { type Design, queryGain } from '../target/design/design.js';
import type { Spread } from '../target/design/geometry.js';
import {
  at,
  type ProgramBuilder,
  type Projection,
  rounding,
  type Sinks,
  toBlocks,
  toWide,
} from './builder.js';
import type { FormCompiler } from './forms.js';
import type { Region, WorkLayout } from './work-layout.js';

export class AttentionCompiler {
  constructor(
    private readonly builder: ProgramBuilder,
    readonly forms: FormCompiler,
    private readonly design: Design,
    private readonly work: WorkLayout,
  ) {}

  /** Runs before Q is made, so that the array has work while the writes are acknowledged. */
  writeKeysAndValues(layer: number): void {
    const { shape, geometry } = this.design;
    const { form, rotary } = shape.attention;
    const { keys, values } = this.work.keyValues(layer);
    // A bias on K adds the same to all of a query's scores, which a plain softmax ignores.
    const dropsBias = form === 'softmax' && !rotary;
    const key = { ...this.projection(layer, 'key', geometry.keys), dropsBias };
    if (form === 'low-rank') {
      this.writeAsValues(key, keys);
    } else {
      const sinks: Sinks = { ...this.forScores, store: 'blocks', ...at(keys) };
      this.builder.product(key, geometry.blockBuffer.hidden, sinks);
    }
    this.writeAsValues(this.projection(layer, 'value', geometry.values), values);
  }

  attend(layer: number, sinks: Sinks): void {
    const { shape, geometry } = this.design;
    const { blockBuffer, headBlocks } = geometry;
    const query = { ...this.projection(layer, 'query', geometry.queries), gain: queryGain(shape) };
    this.builder.product(query, blockBuffer.hidden, {
      ...this.forScores,
      ...toBlocks(blockBuffer.query),
    });
    this.forms.attend(layer, (head) => ({ resultColumn: blockBuffer.context + head * headBlocks }));
    const output = {
      ...this.projection(layer, 'output', geometry.hidden),
      input: geometry.context,
      hadamard: false,
    };
    this.builder.product(output, blockBuffer.context, sinks);
  }

  /** What is done to Q and K alike. */
  private get forScores(): Sinks {
    const { shape, geometry } = this.design;
    const { hadamard } = this.design.needs.features;
    const rounded = rounding(hadamard && shape.attention.form === 'softmax');
    if (!shape.attention.rotary) return rounded;
    return {
      ...rounded,
      combine: 'rotate',
      wideSource: geometry.wideBuffer.rotations,
      period: geometry.headBlocks,
    };
  }

  /** A key has one V exponent for each head, so a head of several blocks waits for its peak. */
  private writeAsValues(projection: Projection, region: Region): void {
    const { headBlocks, valueHeads, blockBuffer, wideBuffer } = this.design.geometry;
    const source = blockBuffer.hidden;
    if (headBlocks === 1) {
      this.builder.product(projection, source, { store: 'blocks', ...at(region) });
      return;
    }
    const { scratch } = wideBuffer;
    for (let first = 0; first < region.columns; first += valueHeads * headBlocks) {
      const columns = Math.min(valueHeads * headBlocks, region.columns - first);
      const alone = columns === headBlocks;
      const gather = alone ? 'peak' : 'none';
      this.builder.product(projection, source, { columns, gather, ...toWide(scratch) }, first);
      for (let column = 0; column < columns; column += headBlocks) {
        this.forms.storeValues(projection.label, scratch + column, region, first + column, alone);
      }
    }
  }

  private projection(
    layer: number,
    role: 'query' | 'key' | 'value' | 'output',
    output: Spread,
  ): Projection {
    return {
      label: `layer ${layer} ${role}`,
      find: (network) => network.layers[layer][role],
      input: this.design.geometry.hidden,
      output,
      hadamard: this.design.needs.features.hadamard,
    };
  }
}
