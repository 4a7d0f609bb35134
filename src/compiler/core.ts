/** The commands of attention on given Q, K and V, and of its backward pass. */
import type { Design } from '../target/design/design.js';
import {
  addressOf,
  addWide,
  at,
  type Options,
  type ProgramBuilder,
  toBlocks,
  toWide,
} from './builder.js';
import { type FormCompiler, toMemory } from './forms.js';
import type { Region, WorkLayout } from './work-layout.js';

export class CoreCompiler {
  constructor(
    private readonly builder: ProgramBuilder,
    private readonly forms: FormCompiler,
    private readonly design: Design,
    private readonly work: WorkLayout,
  ) {}

  compile(): void {
    const { builder, forms, work } = this;
    const { queries, queryHeads, keyHeads, headBlocks, blockBuffer } = this.design.geometry;
    if (this.design.shape.core?.backward) {
      builder.repeat('tokens', () => {
        for (let head = 0; head < queryHeads.local; head++) this.queryGradient(head);
      });
      builder.repeat('summary', () => {
        for (let head = 0; head < keyHeads.local; head++) this.keyAndValueGradients(head);
      });
      return;
    }
    forms.summarise(0);
    builder.repeat('tokens', () => {
      const input = { load: 'blocks', ...at(work.blockInput) } as const;
      builder.map('queries', queries.columns, { ...input, ...toBlocks(blockBuffer.query) });
      forms.attend(0, (head) => toMemory(work.output, head * headBlocks));
    });
  }

  /** Puts one head of two tensors into the block buffer, for an attend's two kinds of scores. */
  private loadPair(label: string, head: number, ...regions: [Region, Region]): void {
    const { headBlocks, blockBuffer } = this.design.geometry;
    for (const [index, region] of regions.entries()) {
      this.builder.map(label, headBlocks, {
        load: 'blocks',
        ...at(region, head * headBlocks),
        ...toBlocks(blockBuffer.query + index * headBlocks),
      });
    }
  }

  /** The forward pass, each query's L and D = G . output, and then dQ = dS K. */
  private queryGradient(head: number): void {
    const { builder, work } = this;
    const { backward } = work;
    const { headBlocks, group, wideBuffer } = this.design.geometry;
    const column = head * headBlocks;
    const keyColumn = Math.floor(head / group) * headBlocks;
    const { keys, values } = work.keyValues(0);
    const output = addWide(wideBuffer.scratch);

    this.loadPair('queries and gradients', head, work.blockInput, backward.gradients);
    this.forms.attendOneHead(0, head, { result: 'wide', resultColumn: wideBuffer.scratch });
    builder.map('output', headBlocks, { ...output, store: 'wide', ...at(work.output, column) });
    builder.map('output as factors', headBlocks, {
      ...output,
      gather: 'factors',
      ...toWide(wideBuffer.scratch),
    });
    builder.map('gradient times output', headBlocks, {
      load: 'wide',
      ...at(work.wideInput, column),
      combine: 'multiply',
      wideSource: wideBuffer.scratch,
      gather: 'sum',
    });
    for (const [index, rowValue] of (['minusLogSum', 'minusSum'] as const).entries()) {
      const place = at(work.statistics, 2 * head + index);
      builder.map('row statistics', 1, { rowValue, store: 'scalars', ...place });
    }
    builder.attend('query gradient', {
      weighting: 'gradient',
      firstList: this.forms.listOf(head),
      keys: addressOf(keys, keyColumn),
      secondKeys: addressOf(values, keyColumn),
      values: addressOf(backward.keysTransposed, keyColumn),
      stride: keys.stride,
      ...toMemory(backward.queryGradient, column),
    });
  }

  /** Keys and queries swap roles: dV = A^T G and dK = dS^T Q, summed over the group's heads. */
  private keyAndValueGradients(keyHead: number): void {
    const { builder, work } = this;
    const { backward } = work;
    const { headBlocks, group, wideBuffer } = this.design.geometry;
    const { keys, values } = work.keyValues(0);
    const sums = { values: wideBuffer.scratch, keys: wideBuffer.scratch + headBlocks };

    this.loadPair('keys and values', keyHead, keys, values);
    for (let member = 0; member < group; member++) {
      const head = keyHead * group + member;
      const column = head * headBlocks;
      const common: Options<'attend'> = {
        firstList: this.forms.listOf(head),
        keys: addressOf(work.blockInput, column),
        stride: work.blockInput.stride,
        byKey: true,
        statistics: addressOf(work.statistics, 2 * head),
        result: member === 0 ? 'wide' : 'sum',
      };
      builder.attend('value gradient', {
        ...common,
        weighting: 'recompute',
        values: addressOf(backward.gradientsTransposed, column),
        resultColumn: sums.values,
      });
      builder.attend('key gradient', {
        ...common,
        weighting: 'gradient',
        secondKeys: addressOf(backward.gradients, column),
        values: addressOf(backward.queriesTransposed, column),
        resultColumn: sums.keys,
      });
    }
    const store = (label: string, wideColumn: number, region: Region): void => {
      const sinks = { store: 'wide', ...at(region, keyHead * headBlocks) } as const;
      builder.map(label, headBlocks, { ...addWide(wideColumn), ...sinks });
    };
    store('value gradient store', sums.values, backward.valueGradient);
    store('key gradient store', sums.keys, backward.keyGradient);
  }
}
