/** The commands of a stack of transformer layers, with the norms before or after each sublayer. */

import type { BlockShape, Norm } from '../ir/network.js';
import type { Design } from '../target/design/design.js';
import type { Spread } from '../target/design/geometry.js';
import { normConstants } from '../target/numerics/norm.js';
import type { AttentionCompiler } from './attention.js';
import {
  addWide,
  at,
  type Finder,
  type ProgramBuilder,
  type Projection,
  rounding,
  type Sinks,
  toBlocks,
  toWide,
} from './builder.js';
import { goesByLayer, type Region, type WorkLayout } from './work-layout.js';

/** What is done next with the residual stream, which decides how it has to be left. */
type Use = 'norm' | 'product' | 'output';

export class TransformerCompiler {
  private readonly residual: Sinks;
  private readonly hidden: Sinks;

  constructor(
    private readonly builder: ProgramBuilder,
    private readonly attention: AttentionCompiler,
    private readonly design: Design,
    private readonly block: BlockShape,
    private readonly work: WorkLayout,
  ) {
    this.residual = toWide(design.geometry.wideBuffer.residual);
    this.hidden = {
      ...toBlocks(design.geometry.blockBuffer.hidden),
      ...rounding(design.needs.features.hadamard),
    };
  }

  compile(): void {
    if (goesByLayer(this.design)) this.compileByLayer();
    else this.compileByTile();
    if (this.design.shape.tokenLabels) this.builder.repeat('logits', () => this.tokenHead());
  }

  private compileByTile(): void {
    this.builder.repeat('tokens', () => {
      this.embed();
      for (let layer = 0; layer < this.design.shape.layers; layer++) {
        this.beginLayer(layer);
        this.finishLayer(layer);
      }
    });
  }

  /** A layer needs every tile's K and V, so each loop over the tiles ends with the next one's. */
  private compileByLayer(): void {
    const { layers } = this.design.shape;
    this.builder.repeat('tokens', () => {
      this.embed();
      this.spill(0);
    });
    for (let layer = 0; layer < layers; layer++) {
      this.attention.forms.summarise(layer);
      this.builder.repeat('tokens', () => {
        this.load(`layer ${layer} reload`, this.work.spill, this.leaveFor(this.sublayerUse));
        this.normBefore(layer, 'attentionNorm');
        this.finishLayer(layer);
        if (layer + 1 < layers) this.spill(layer + 1);
      });
    }
  }

  private get sublayerUse(): Use {
    return this.block.normFirst ? 'norm' : 'product';
  }

  private leaveFor(use: Use): Sinks {
    const { shape, fractionBits } = this.design;
    const { normEps, norm } = this.block;
    const constants = normConstants(shape.dim, normEps, fractionBits, norm === 'layer');
    if (use === 'norm') return { ...this.residual, gather: 'moments', ...constants };
    if (use === 'product') return { ...this.residual, ...this.hidden };
    return { store: 'wide', ...at(this.work.output) };
  }

  private load(label: string, region: Region, sinks: Sinks): void {
    this.builder.map(label, region.columns, { load: 'wide', ...at(region), ...sinks });
  }

  private embed(): void {
    const { builder, block, work } = this;
    const { patches, hidden, blockBuffer, wideBuffer } = this.design.geometry;
    const sinks = this.leaveFor(block.inputNorm ? 'norm' : this.sublayerUse);
    if (this.design.shape.attention.rotary) {
      this.load('rotations', work.rotations, toWide(wideBuffer.rotations));
    }
    this.load('input', work.wideInput, patches.columns > 0 ? this.residual : sinks);
    if (patches.columns > 0) {
      const source = blockBuffer.ffn;
      const input = { load: 'blocks', ...at(work.blockInput) } as const;
      builder.map('patches', patches.columns, { ...input, ...toBlocks(source) });
      builder.product(
        {
          label: 'patch projection',
          find: (n) => n.patchProjection,
          input: patches,
          output: hidden,
        },
        source,
        { ...addWide(wideBuffer.residual), ...sinks },
      );
    }
    if (block.inputNorm) {
      builder.norm('input norm', (network) => network.inputNorm, this.leaveFor(this.sublayerUse));
    }
  }

  private spill(layer: number): void {
    const { spill } = this.work;
    const source = addWide(this.design.geometry.wideBuffer.residual);
    this.beginLayer(layer);
    this.builder.map(`layer ${layer} spill`, spill.columns, {
      ...source,
      store: 'wide',
      ...at(spill),
    });
  }

  private beginLayer(layer: number): void {
    this.normBefore(layer, 'attentionNorm');
    this.attention.writeKeysAndValues(layer);
  }

  private finishLayer(layer: number): void {
    const isLast = layer === this.design.shape.layers - 1;
    const next: Use = !isLast ? this.sublayerUse : this.block.finalNorm ? 'norm' : 'output';

    this.addSublayer(layer, 'attentionNorm', this.sublayerUse, (sinks) => {
      this.attention.attend(layer, sinks);
    });
    this.normBefore(layer, 'ffnNorm');
    this.addSublayer(layer, 'ffnNorm', next, (sinks) => this.feedForward(layer, sinks));
    if (isLast && this.block.finalNorm) this.finalNorm();
  }

  private feedForward(layer: number, sinks: Sinks): void {
    const { builder } = this;
    const { hadamard } = this.design.needs.features;
    const { activation } = this.block;
    const { hidden, ffn, gateColumns, blockBuffer, wideBuffer } = this.design.geometry;
    const projection = (
      role: 'gate' | 'up' | 'down',
      input: Spread,
      output: Spread,
    ): Projection => ({
      label: `layer ${layer} ${role}`,
      find: (network) => network.layers[layer].block?.[role],
      input,
      output,
      hadamard,
    });
    const up = projection('up', hidden, ffn);
    const inner = (column: number): Sinks => ({
      ...toBlocks(blockBuffer.ffn + column),
      ...rounding(hadamard),
    });
    if (!this.block.gated) {
      builder.product(up, blockBuffer.hidden, { activation, ...inner(0) });
    }
    // A few columns of the gate wait in the wide buffer, as factors for the same ones of `up`.
    for (let first = 0; this.block.gated && first < ffn.columns; first += gateColumns) {
      const columns = Math.min(gateColumns, ffn.columns - first);
      const gates: Sinks = { activation, gather: 'factors', ...toWide(wideBuffer.scratch) };
      const gated: Sinks = { combine: 'multiply', wideSource: wideBuffer.scratch };
      builder.product(
        projection('gate', hidden, ffn),
        blockBuffer.hidden,
        { columns, ...gates },
        first,
      );
      builder.product(up, blockBuffer.hidden, { columns, ...gated, ...inner(first) }, first);
    }
    builder.product(projection('down', ffn, hidden), blockBuffer.ffn, sinks);
  }

  /** Adds a sublayer's result to the residual stream, and normalises that if norms come after. */
  private addSublayer(
    layer: number,
    norm: 'attentionNorm' | 'ffnNorm',
    next: Use,
    compute: (sinks: Sinks) => void,
  ): void {
    const { normFirst } = this.block;
    const residual = addWide(this.design.geometry.wideBuffer.residual);
    compute({ ...residual, ...this.leaveFor(normFirst ? next : 'norm') });
    if (!normFirst) this.layerNorm(layer, norm, this.leaveFor(next));
  }

  private normBefore(layer: number, norm: 'attentionNorm' | 'ffnNorm'): void {
    if (this.block.normFirst) this.layerNorm(layer, norm, this.hidden);
  }

  private layerNorm(layer: number, norm: 'attentionNorm' | 'ffnNorm', sinks: Sinks): void {
    const find: Finder<Norm> = (network) => network.layers[layer].block?.[norm];
    const label = `layer ${layer} ${norm === 'ffnNorm' ? 'FFN' : 'attention'} norm`;
    this.builder.norm(label, find, sinks);
  }

  private finalNorm(): void {
    const { shape } = this.design;
    this.builder.norm('final norm', (network) => network.finalNorm, this.leaveFor('output'));
    if (!shape.language) return;
    const sinks: Sinks = { store: 'wide', ...at(this.work.headInput) };
    this.builder.norm('final norm for the head', (network) => network.headNorm, sinks);
  }

  /** A loop of its own, so that the schedule can choose the tokens that go through it. */
  private tokenHead(): void {
    const { geometry } = this.design;
    const { hadamard } = this.design.needs.features;
    this.load('head input', this.work.headInput, this.hidden);
    this.builder.product(
      {
        label: 'token head',
        find: (network) => network.tokenHead,
        input: geometry.hidden,
        output: geometry.labels,
        hadamard,
      },
      geometry.blockBuffer.hidden,
      { store: 'wide', ...at(this.work.tokenLogits) },
    );
  }
}
