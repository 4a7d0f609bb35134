/** Collects commands, and gives each weight tensor its place in the engines' images. */

import type { Linear, Network, Norm } from '../ir/network.js';
import type { Design } from '../target/design/design.js';
import type { Spread } from '../target/design/geometry.js';
import { blankCommand, type Command, type CommandOf } from '../target/isa/commands.js';
import { NORM_LINES, WIDE_LINES } from '../target/isa/memory.js';
import type { Tile } from '../target/isa/schedule.js';
import { WeightStream } from '../target/isa/weights.js';
import type { Region } from './work-layout.js';

/** Finds a tensor in a network. Planning needs no weights, so it is called only for the images. */
export type Finder<T> = (network: Network) => T | undefined;

/** A linear layer as the engines share it. */
export interface Projection {
  readonly label: string;
  readonly find: Finder<Linear>;
  readonly input: Spread;
  readonly output: Spread;
  /** Folded into the weights and the bias. */
  readonly gain?: number;
  readonly dropsBias?: boolean;
  /** Its input has had a Hadamard transform, so its weights need one too. */
  readonly hadamard?: boolean;
}

interface Extent {
  readonly address: number;
  readonly lines: number;
}

/** Some columns of a projection: their stream of weights, then their biases. */
export interface LinearPlacement extends Projection, Extent {
  readonly kind: 'linear';
  readonly firstColumn: number;
  readonly stream: WeightStream;
}

export interface NormPlacement extends Extent {
  readonly kind: 'norm';
  readonly label: string;
  readonly find: Finder<Norm>;
}

export type Placement = LinearPlacement | NormPlacement;

export type Options<Name extends 'product' | 'map' | 'attend'> = Partial<
  Omit<CommandOf<Name>, 'opcode'>
>;

/** Where a command's results go. */
export type Sinks = Options<'product'> & Options<'map'>;

export const toWide = (wideColumn: number): Sinks => ({ toWide: true, wideColumn });
export const toBlocks = (blockColumn: number): Sinks => ({ toBlocks: true, blockColumn });
export const addWide = (wideSource: number): Sinks => ({ combine: 'add', wideSource });

/** How to round the blocks of a product whose other side is rounded likewise. */
export const rounding = (hadamard: boolean): Sinks => (hadamard ? { gather: 'hadamard' } : {});

export const addressOf = ({ address, stride }: Region, column: number): number =>
  address + column * stride;

/** The memory tensor of a load or store, from one of its columns on. */
export const at = (region: Region, column = 0): Sinks => ({
  address: addressOf(region, column),
  stride: region.stride,
});

/** Placements are multiples of this, which keeps every stack of squares aligned. */
const ALIGNMENT_LINES = 4;

export class ProgramBuilder {
  readonly commands: Command[] = [];
  /** What each command is for, in the network's terms. */
  readonly labels: string[] = [];
  readonly placements: Placement[] = [];
  weightLines = 0;

  constructor(private readonly design: Design) {}

  add(label: string, command: Command): void {
    this.commands.push(command);
    this.labels.push(label);
  }

  repeat(role: Tile['role'], addBody: () => void): void {
    const start = this.commands.length;
    this.add('each tile', { opcode: 'repeat', role, body: 0 });
    addBody();
    this.commands[start] = { opcode: 'repeat', role, body: this.commands.length - start - 1 };
  }

  /** Multiplies the blocks from `sourceColumn` on by a layer's columns from `firstColumn` on. */
  product(
    projection: Projection,
    sourceColumn: number,
    options: Options<'product'>,
    firstColumn = 0,
  ): void {
    const { design } = this;
    const { depth } = projection.input;
    const { columns = projection.output.columns } = options;
    const stream = new WeightStream(design, design.geometry.panelSquares, columns, depth);
    const extent = this.reserve(stream.lines + columns * WIDE_LINES);
    this.placements.push({ kind: 'linear', ...projection, ...extent, firstColumn, stream });
    this.add(projection.label, {
      ...blankCommand('product'),
      columns,
      operands: extent.address + stream.lines,
      sourceColumn,
      weights: extent.address,
      depth,
      ...options,
    });
  }

  map(label: string, columns: number, options: Options<'map'>): void {
    this.add(label, { ...blankCommand('map'), columns, ...options });
  }

  /** One head's softmax into the block buffer, unless the options say otherwise. */
  attend(label: string, options: Options<'attend'>): void {
    const { headBlocks, blockBuffer } = this.design.geometry;
    this.add(label, {
      ...blankCommand('attend'),
      heads: 1,
      headBlocks,
      group: 1,
      queryColumn: blockBuffer.query,
      ...options,
    });
  }

  /** Normalises the residual stream, whose moments an earlier command has gathered. */
  norm(label: string, find: Finder<Norm>, sinks: Sinks): void {
    const { hidden, wideBuffer } = this.design.geometry;
    const extent = this.reserve(hidden.columns * NORM_LINES);
    this.placements.push({ kind: 'norm', label, find, ...extent });
    const source = addWide(wideBuffer.residual);
    this.map(label, hidden.columns, {
      ...source,
      normalise: true,
      operands: extent.address,
      ...sinks,
    });
  }

  private reserve(wanted: number): Extent {
    const address = this.weightLines;
    const lines = Math.ceil(wanted / ALIGNMENT_LINES) * ALIGNMENT_LINES;
    this.weightLines += lines;
    return { address, lines };
  }
}
