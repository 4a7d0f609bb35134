/** Each form of attention as commands, from Q in the block buffer and K and V in memory. */

import { masksByHead } from '../ir/network.js';
import type { Design } from '../target/design/design.js';
import { addressOf, addWide, at, type Options, type ProgramBuilder, toBlocks } from './builder.js';
import type { KeyValueRegions, Region, WorkLayout } from './work-layout.js';

/** Where the context of the heads from one on goes. */
export type Destination = (head: number) => Options<'attend'>;

export const toMemory = (region: Region, column: number): Options<'attend'> => ({
  result: 'memory',
  address: addressOf(region, column),
  resultStride: region.stride,
});

export class FormCompiler {
  constructor(
    private readonly builder: ProgramBuilder,
    private readonly design: Design,
    private readonly work: WorkLayout,
  ) {}

  /** The list of spans for one of an engine's query heads. */
  listOf(head: number): number {
    return masksByHead(this.design.shape.attention) ? head : 0;
  }

  /** Stores a head of the wide buffer with one exponent for each token, as V needs. */
  storeValues(
    label: string,
    wideColumn: number,
    to: Region,
    column: number,
    hasPeak = false,
  ): void {
    const { headBlocks } = this.design.geometry;
    const source = addWide(wideColumn);
    const shareExponent = headBlocks > 1;
    if (shareExponent && !hasPeak) {
      this.builder.map(`${label} peak`, headBlocks, { ...source, gather: 'peak' });
    }
    const sinks = { shareExponent, store: 'blocks', ...at(to, column) } as const;
    this.builder.map(`${label} store`, headBlocks, { ...source, ...sinks });
  }

  /** The loop that linear and low-rank attention need between writing K and V and attending. */
  summarise(layer: number): void {
    const { form } = this.design.shape.attention;
    if (form === 'softmax') return;
    this.builder.repeat('summary', () => {
      if (form === 'linear') this.sumFeatures(layer);
      else this.mixKeys(layer);
    });
  }

  attend(layer: number, destination: Destination): void {
    const { shape, geometry } = this.design;
    const label = `layer ${layer} attention`;
    if (shape.attention.form !== 'linear' && !shape.attention.threePass) {
      this.builder.attend(label, {
        ...this.reading(layer, 0),
        ...destination(0),
        heads: geometry.queryHeads.local,
        group: geometry.group,
        listEachHead: masksByHead(shape.attention),
      });
      return;
    }
    for (let head = 0; head < geometry.queryHeads.local; head++) {
      const queryColumn = geometry.blockBuffer.query + head * geometry.headBlocks;
      this.attendOneHead(layer, head, { queryColumn, ...destination(head) });
    }
  }

  attendOneHead(layer: number, head: number, options: Options<'attend'>): void {
    const { builder, work } = this;
    const { attention } = this.design.shape;
    const label = `layer ${layer} attention`;
    const common = { ...this.reading(layer, head), ...options };
    if (attention.form === 'linear') {
      const keyHead = Math.floor(head / this.design.geometry.group);
      const statistics = addressOf(work.statistics, keyHead);
      const features = { keys: work.identity.address, byKey: true, statistics };
      builder.attend(label, { ...common, weighting: 'features', ...features });
    } else if (attention.threePass) {
      const columns = work.attentions[layer][head];
      builder.attend(`${label} maximum`, { ...common, weighting: 'maximum' });
      builder.attend(label, { ...common, weighting: 'settled' });
      builder.attend(`${label} probabilities`, {
        ...common,
        weighting: 'probabilities',
        ...toMemory(columns, 0),
      });
    } else {
      builder.attend(label, common);
    }
  }

  private reading(layer: number, head: number): Options<'attend'> {
    const { form } = this.design.shape.attention;
    const regions = form === 'softmax' ? this.work.keyValues(layer) : this.work.summary;
    const keyHead = Math.floor(head / this.design.geometry.group);
    return { ...this.keyHeadIn(regions, keyHead), firstList: this.listOf(head) };
  }

  private keyHeadIn({ keys, values }: KeyValueRegions, keyHead: number): Options<'attend'> {
    const column = keyHead * this.design.geometry.headBlocks;
    return {
      keys: addressOf(keys, column),
      values: addressOf(values, column),
      stride: values.stride,
    };
  }

  /**
   * With features as queries, each one's mean of V, weighted by the keys' values of it, is a
   * softmax of their logarithms. Its log sum then weighs that mean when a real query attends to
   * them all.
   */
  private sumFeatures(layer: number): void {
    const { builder, work } = this;
    const { keyHeads, headBlocks, blockBuffer, wideBuffer } = this.design.geometry;
    const label = `layer ${layer} state`;
    const identity = { load: 'blocks', ...at(work.identity) } as const;
    builder.map('identity', headBlocks, { ...identity, ...toBlocks(blockBuffer.query) });
    for (let head = 0; head < keyHeads.local; head++) {
      builder.attend(label, {
        weighting: 'features',
        ...this.keyHeadIn(work.keyValues(layer), head),
        result: 'wide',
        resultColumn: wideBuffer.scratch,
      });
      this.storeValues(label, wideBuffer.scratch, work.summary.values, head * headBlocks);
      const sums = { store: 'scalars', ...at(work.statistics, head) } as const;
      builder.map(`${label} sums`, 1, { rowValue: 'logSum', ...sums });
    }
  }

  private mixKeys(layer: number): void {
    const { builder, work } = this;
    const { keyHeads, headBlocks, wideBuffer } = this.design.geometry;
    const { scratch } = wideBuffer;
    for (let column = 0; column < keyHeads.local * headBlocks; column += headBlocks) {
      for (const tensor of ['keys', 'values'] as const) {
        const label = `layer ${layer} mixed ${tensor}`;
        const source = work.keyValues(layer)[tensor];
        builder.attend(label, {
          weighting: 'mix',
          keys: work.mixers[tensor].address,
          values: addressOf(source, column),
          stride: source.stride,
          result: 'wide',
          resultColumn: scratch,
        });
        const to = work.summary[tensor];
        const store = { ...addWide(scratch), store: 'blocks', ...at(to, column) } as const;
        if (tensor === 'values') this.storeValues(label, scratch, to, column);
        else builder.map(`${label} store`, headBlocks, store);
      }
    }
  }
}
