/**
 * Tells a host all that depends on the model: where tensors lie, the tables that it looks up, and
 * the layers that it computes. Places come as tables, so that no host repeats the geometry.
 */
import { layOutWork, type Region } from '../../compiler/work-layout.js';
import type {
  ImageEmbedding,
  Summary,
  Table,
  TextEmbedding,
  Workload,
} from '../../frontend/workload.js';
import { masksByHead, type Shape } from '../../ir/network.js';
import { rotationAt } from '../../runtime/driver/inputs.js';
import { embedImage } from '../../runtime/processing/embed.js';
import { INPUT_NAMES } from '../../runtime/processing/tensor-inputs.js';
import type { Design } from '../../target/design/design.js';
import type { Spread } from '../../target/design/geometry.js';
import { fromWide, toWide } from '../../target/numerics/fixed.js';
import { ROTATION_FRACTION_BITS } from '../../target/numerics/formats.js';
import { STORED_FORMATS, sized, storeInChunks } from '../vectors/stored.js';

/** An entry is 64-bit integers, 32-bit reals, or texts that each end in a zero. */
type Entry = readonly ArrayBufferView[];
/** One that is undefined or false is left out. */
type Entries = Readonly<Record<string, Entry | undefined | false>>;

const integers = (values: ArrayLike<number>): Entry => [
  BigInt64Array.from(values, (value) => BigInt(value)),
];
const integer = (value: number): Entry => integers([value]);
const texts = (all: readonly string[]): Entry =>
  all.map((text) => Buffer.from(`${text.replaceAll('\0', '')}\0`));
/** A flag is an entry that is there or not. */
const flag = (isSet: boolean | undefined): Entry | undefined => (isSet ? [] : undefined);

const under = (prefix: string, entries: Entries): Entries =>
  Object.fromEntries(Object.entries(entries).map(([name, entry]) => [`${prefix}.${name}`, entry]));

/** The spec's key for a form whose launches the hosts do not plan. */
function unplannedForm({ core, attention }: Shape): string | undefined {
  if (core) return 'model.kind: core';
  if (attention.form !== 'softmax') return `model.attention: ${attention.form}`;
  if (attention.threePass) return 'numerics.softmax: three-pass';
  if (attention.sparseBlock) return 'model.sparse';
  return masksByHead(attention) ? 'a model.window that differs between heads' : undefined;
}

function launchEntries(design: Design): Entries {
  const { shape, geometry, engines, rows } = design;
  const work = layOutWork(design);
  const region = (
    name: string,
    { address, stride }: Region,
    spread: Spread,
    more = {},
  ): Entries => {
    const indexes = Array.from({ length: engines * spread.columns * rows }, (_, at) => {
      const column = Math.floor(at / rows);
      return spread.indexOf(
        Math.floor(column / spread.columns),
        column % spread.columns,
        at % rows,
      );
    });
    return under(name, {
      address: integer(address),
      stride: integer(stride),
      fractionBits: integer(design.fractionBits),
      indexes: integers(indexes),
      ...more,
    });
  };
  const blocks = { blocks: flag(true) };
  const before = Math.min(shape.attention.windows?.[0] ?? shape.tokens, shape.tokens) - 1;
  return {
    dim: integer(shape.dim),
    headDim: integer(shape.headDim),
    tokens: integer(shape.tokens),
    before: integer(before),
    after: integer(shape.attention.causal ? 0 : before),
    workLines: integer(work.lines),
    keySquares: integer(work.keySquares),
    ...(shape.block
      ? region('in.hidden', work.wideInput, geometry.hidden)
      : region('in.hidden', work.blockInput, geometry.hidden, blocks)),
    ...(shape.patchWidth && region('in.patches', work.blockInput, geometry.patches, blocks)),
    ...(shape.attention.rotary &&
      region('in.rotations', work.rotations, geometry.oneHead, {
        fractionBits: integer(ROTATION_FRACTION_BITS),
      })),
    ...region('out.hidden', work.output, geometry.hidden),
    ...(shape.tokenLabels &&
      region('out.logits', work.tokenLogits, geometry.labels, {
        centred: flag(shape.language?.centred),
      })),
  };
}

/** Already rounded, so that a board's own sine cannot change a bit. */
function rotationTable(tokens: number, frequencies: readonly number[]): Entry {
  const rows = Array.from({ length: tokens }, (_, position) => rotationAt(position, frequencies));
  const round = (value: number): number =>
    fromWide(toWide(value, ROTATION_FRACTION_BITS), ROTATION_FRACTION_BITS);
  return [Float32Array.from(rows.flat(), round)];
}

/** A vocabulary may be too large for one array. */
const ENTRIES_AT_ONCE = 4096;

function textEntries(embedding: TextEmbedding, { network, stopTokens }: Workload): Entries {
  const { dim, tokens, language } = network.shape;
  const { words, positions, tokenTypes, paddingId } = embedding;
  const table = ({ entries, read }: Table): Entry =>
    Array.from({ length: Math.ceil(entries / ENTRIES_AT_ONCE) }, (_, part) => {
      const first = part * ENTRIES_AT_ONCE;
      return read(first * dim, Math.min(entries, first + ENTRIES_AT_ONCE) * dim);
    });
  return {
    words: table(words),
    positions: positions && table(positions),
    tokenTypes: tokenTypes && table(tokenTypes),
    paddingId: paddingId !== undefined && integer(paddingId),
    rotations: network.frequencies && rotationTable(tokens, network.frequencies),
    stopTokens: language && integers(stopTokens ?? []),
  };
}

function imageEntries(embedding: ImageEmbedding, shape: Shape): Entries {
  const { channels, height, width } = embedding.geometry;
  // Patches are copies of pixels, bit for bit, so numbering the pixels shows where each goes.
  const numbers = Int32Array.from({ length: channels * height * width }, (_, pixel) => pixel + 1);
  const { hidden, patches } = embedImage(embedding, shape, new Float32Array(numbers.buffer));
  const placed = new Int32Array((patches as Float32Array).buffer);
  return {
    imageShape: integers([channels, height, width]),
    imageRows: [hidden],
    patchPixels: integers(placed.map((number) => number - 1)),
  };
}

function summaryEntries({ poolings, steps }: Summary): Entries {
  const layers = steps.map((step, index) =>
    step.kind === 'dense'
      ? under(String(index), { weight: [step.linear.weight()], bias: [step.linear.bias()] })
      : {},
  );
  return {
    poolings: texts(poolings),
    steps: texts(steps.map((step) => (step.kind === 'dense' ? step.activation : step.kind))),
    ...Object.assign({}, ...layers),
  };
}

function modelEntries(design: Design, workload: Workload, lowerCase: boolean): Entries {
  const { embedding, classifier, sentenceEmbedding, labels } = workload;
  return {
    input: texts([INPUT_NAMES[embedding.kind][0]]),
    ...launchEntries(design),
    ...(embedding.kind === 'text' && textEntries(embedding, workload)),
    ...(embedding.kind === 'image' && imageEntries(embedding, design.shape)),
    ...(classifier && under('classifier', summaryEntries(classifier))),
    ...(sentenceEmbedding && under('embedding', summaryEntries(sentenceEmbedding))),
    labels: labels && texts(labels),
    lowerCase: flag(lowerCase),
  };
}

export function describeModel(design: Design, workload: Workload, lowerCase = false): Uint8Array[] {
  const form = unplannedForm(design.shape);
  const entries = form ? { unsupported: texts([form]) } : modelEntries(design, workload, lowerCase);
  const stored = Object.entries(entries).flatMap(([name, entry]) =>
    entry ? [[...sized(Buffer.from(name)), ...sized(...entry)]] : [],
  );
  return storeInChunks(STORED_FORMATS.description, [
    design.signature,
    stored.length,
    ...stored.flat(),
  ]);
}
