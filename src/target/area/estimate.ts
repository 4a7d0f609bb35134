/**
 * Resources without synthesis. DSPs and RAM blocks are counted; LUTs and flip-flops are fitted to
 * Yosys 0.23's counts for each kind of module.
 */
import { hasLogSums } from '../design/capacity.js';
import type { Design } from '../design/design.js';
import {
  type Buffer,
  hardwareOf,
  indexBits,
  laneDsps,
  queuesOf,
  tabledActivations,
  URAM_WORDS,
} from '../design/hardware.js';
import { ADDRESS_BITS } from '../isa/memory.js';
import { loaderLanes } from '../isa/weights.js';
import { MANTISSA_BITS, WIDE_BITS } from '../numerics/formats.js';
import type { Resources } from './resources.js';

interface Logic {
  readonly lut: number;
  readonly ff: number;
}

/** On UltraScale+, for one of each. */
const LOGIC = {
  mac: { lut: 1, ff: 6 },
  packedMac: { lut: 1, ff: 3 },
  /** Yosys puts the adder and the registers into a DSP48E1, but not into a DSP48E2. */
  series7Mac: { lut: 1, ff: 26 },
  column: { lut: 280, ff: 420 },
  lane: { lut: 1550, ff: 1620 },
  normLane: { lut: 560, ff: 560 },
  rotationLane: { lut: 130, ff: 0 },
  /** A factor of the lane's own, for a gate, a rotation or a mix. */
  factorLane: { lut: 25, ff: 80 },
  hadamardLane: { lut: 130, ff: 65 },
  maskLane: { lut: 10, ff: 5 },
  /** A row of each further lane of the weight loader, for fp4 and for decoding. */
  loaderRow: { lut: 45, ff: 25 },
  /** This and the next are counted from the RTL, and not fitted. */
  totalLane: { lut: 40, ff: 75 },
  logarithm: { lut: 400, ff: 400 },
  busBit: { lut: 1.2, ff: 6 },
  engine: { lut: 4000, ff: 4000 },
  /** A bit of LUT RAM for each token: the softmax's rows in an engine, and the norm's. */
  tokenBit: { lut: 1 / 56, ff: 0 },
  controller: { lut: 3900, ff: 5100 },
  norm: { lut: 2900, ff: 3800 },
} as const satisfies Record<string, Logic>;

const SOFTMAX_ROW_BITS = 129;
const NORM_ROW_BITS = 171;

/** Yosys leaves a product with fewer bits than this in the fabric. */
const LEAST_DSP_BITS = 9;
const LIMB_BITS = 17;

/** Its LUTs have four inputs, and it has no shift-register LUTs. */
const ECP5_FACTOR: Logic = { lut: 1.2, ff: 1.24 };

/** One engine's RAMs, the table of each lane aside. */
function buffersOf(design: Design): Buffer[] {
  const { rows, cols, busBits, geometry } = design;
  const { tokenBits, accumulatorBits, sumSlots, blockBuffer, wideBuffer } = hardwareOf(design);
  const queues = queuesOf(design);
  const block = (bits: number, depth: number): Buffer => ({ bits, depth, style: 'block' });
  return [
    blockBuffer,
    wideBuffer,
    block(cols * (accumulatorBits + 1), sumSlots << tokenBits),
    ...Array.from({ length: geometry.panelPasses }, () =>
      block(cols * (WIDE_BITS + 1), 2 << tokenBits),
    ),
    block(busBits, queues.readWords),
    block(rows * (MANTISSA_BITS + 1) + ADDRESS_BITS + 1, queues.writeLines),
  ];
}

export const onChipBytes = (design: Design): number =>
  design.engines *
  buffersOf(design).reduce((sum, { bits, depth }) => sum + Math.ceil((bits * depth) / 8), 0);

/** RAMs are tiled in bytes of 9 bits. Gives how many of this shape a buffer takes. */
const tiles = ({ bits, depth }: Buffer, bytesWide: number, wordsDeep: number): number =>
  Math.ceil((Math.ceil(bits / 9) * Math.ceil(depth / wordsDeep)) / bytesWide);

const blocksOf18Kb = (buffer: Buffer): number =>
  Math.min(...[1, 2, 4].map((bytes) => tiles(buffer, bytes, 2048 / bytes)));

function ramOf(design: Design): Pick<Resources, 'bram' | 'uram'> {
  const { engines, lanes, capacity, device } = design;
  const total = (style: Buffer['style'], count: (buffer: Buffer) => number): number =>
    buffersOf(design).reduce(
      (sum, buffer) => sum + (buffer.style === style ? count(buffer) : 0),
      0,
    );
  // A lane's ROM takes a block of 18 Kb for one activation, and two blocks for two or three.
  const tables = lanes * Math.min(2, tabledActivations(capacity).length);
  return {
    bram: (engines * (total('block', blocksOf18Kb) + tables) * 18) / (device?.bramKilobits ?? 36),
    uram: engines * total('ultra', (buffer) => tiles(buffer, 8, URAM_WORDS)),
  };
}

/** Parts of a product of two signed values in limbs, or of one with itself if its twins are merged. */
function limbProducts(aBits: number, bBits: number, outBits: number, merged = false): number {
  const limbs = (bits: number): number[] => [...Array(Math.ceil((bits - 1) / LIMB_BITS)).keys()];
  return limbs(aBits).flatMap((a) =>
    limbs(bBits).filter(
      (b) => outBits - (a + b) * LIMB_BITS >= LEAST_DSP_BITS && !(merged && b < a),
    ),
  ).length;
}

function dspsOf(design: Design): number {
  const { engines, rows, cols, lanes, pack, capacity, device } = design;
  const tables = hasLogSums(capacity.features) ? 2 : 1;
  const engine =
    (rows * cols) / (pack ? 2 : 1) + cols + lanes * laneDsps(capacity.features) + tables;
  if (!capacity.features.norm) return engines * engine;

  // The norm forms width * squares - sum^2, then takes one table and one product more.
  const { normWidthBits } = hardwareOf(design);
  const sumBits = WIDE_BITS + normWidthBits;
  const squareBits = 2 * WIDE_BITS - 1 + normWidthBits;
  const spreadBits = squareBits + normWidthBits;
  const squares = limbProducts(squareBits, normWidthBits + 1, spreadBits);
  // Only a flattened design shows that half of a square's parts are the same.
  const squaredSum = limbProducts(sumBits, sumBits, spreadBits, device?.family === 'ecp5');
  return engines * engine + squares + squaredSum + 2;
}

type Parts = Partial<Record<keyof typeof LOGIC, number>>;

/** How many of each part one engine has. */
function engineParts(design: Design, tokens: number): Parts {
  const { rows, cols, lanes, pack, busBits, weightFormat, capacity, device } = design;
  const { norm, rotation, factors, mix, masks, rowTotals, logFeatures } = capacity.features;
  const lanesIf = (wanted: boolean): number => (wanted ? lanes : 0);
  const logSums = Number(hasLogSums(capacity.features));
  const mac = pack ? 'packedMac' : device?.family === '7-series' ? 'series7Mac' : 'mac';
  return {
    engine: 1,
    [mac]: rows * cols,
    column: cols,
    busBit: busBits,
    loaderRow: rows * (loaderLanes(weightFormat) - 1),
    lane: lanes,
    normLane: lanesIf(norm),
    rotationLane: lanesIf(rotation),
    factorLane: lanesIf(factors || rotation || mix),
    hadamardLane: lanesIf(capacity.features.hadamard),
    maskLane: lanesIf(masks),
    totalLane: lanesIf(rowTotals),
    logarithm: logSums + lanesIf(logFeatures),
    tokenBit: tokens * (SOFTMAX_ROW_BITS + WIDE_BITS * (logSums + Number(rowTotals))),
  };
}

function logicOf(design: Design, kind: keyof Logic): number {
  const { engines, tokenTile, capacity, device } = design;
  const total = (parts: Parts): number =>
    Object.entries(parts).reduce(
      (sum, [part, count]) => sum + count * LOGIC[part as keyof Parts][kind],
      0,
    );
  const tokens = 2 ** indexBits(tokenTile);
  const norm = capacity.features.norm ? { norm: 1, tokenBit: tokens * NORM_ROW_BITS } : {};
  const whole = total({ controller: 1, ...norm }) + engines * total(engineParts(design, tokens));
  return Math.round(whole * (device?.family === 'ecp5' ? ECP5_FACTOR[kind] : 1));
}

export const estimateResources = (design: Design): Resources => ({
  dsp: dspsOf(design),
  lut: logicOf(design, 'lut'),
  ff: logicOf(design, 'ff'),
  ...ramOf(design),
});
