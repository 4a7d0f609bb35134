/** The network in plain floating point: what the fixed-point model is measured against. */
import type { Machine } from '../network.js';
import {
  type BlockShape,
  type BlockWeights,
  keptPositions,
  type LogitRows,
  type Network,
  type Norm,
  type Sequence,
  type SequenceResult,
} from '../network.js';
import { attend, gradients, type Listener, type Operands, turn } from './attention.js';
import { ACTIVATIONS, add, affine, normalisation, type RowOperation } from './operations.js';

/** Masked rows are dropped before any arithmetic, so nothing in them can reach a result. */
function keptRows(rows: Float32Array, keep: Uint8Array): Float32Array {
  const width = rows.length / keep.length;
  const positions = keptPositions(keep);
  const kept = new Float32Array(positions.length * width);
  for (const [index, position] of positions.entries()) {
    kept.set(rows.subarray(position * width, (position + 1) * width), index * width);
  }
  return kept;
}

function withMaskedRows(kept: Float32Array, keep: Uint8Array, width: number): Float32Array {
  const rows = new Float32Array(keep.length * width);
  for (const [index, position] of keptPositions(keep).entries()) {
    rows.set(kept.subarray(index * width, (index + 1) * width), position * width);
  }
  return rows;
}

type Sublayer = 'attention' | 'FFN';

/** What a layer computes on its way. A sublayer's own stage is before its last projection. */
export type Stage =
  'query' | 'key' | 'value' | Sublayer | `${Sublayer} ${'sum' | 'norm'}` | 'result';

/** Hears a run's inner tensors, as the unmasked rows of one sequence of the batch. */
export interface Watcher {
  outside(name: 'input' | 'input norm' | 'final norm', sequence: number, rows: Float32Array): void;
  inLayer(layer: number, stage: Stage, sequence: number, rows: Float32Array): void;
  attention?(layer: number, sequence: number): Listener | undefined;
}

/** One sequence on its way through the layers. */
class Passage {
  readonly queryPositions: Int32Array;
  readonly keyPositions: Int32Array;
  readonly attentions?: Float32Array;
  rows: Float32Array;

  constructor(
    private readonly network: Network,
    readonly sequence: Sequence,
    readonly place: number,
    private readonly watcher?: Watcher,
  ) {
    const { keep, keyKeep = keep } = sequence;
    const { attention, layers, heads } = network.shape;
    this.queryPositions = keptPositions(keep);
    this.keyPositions = keptPositions(keyKeep);
    this.rows = keptRows(sequence.hidden, keep);
    if (attention.threePass)
      this.attentions = new Float32Array(layers * heads * keep.length * keyKeep.length);
  }

  operands(queries: Float32Array, keys: Float32Array, values: Float32Array): Operands {
    const { queryPositions, keyPositions, sequence } = this;
    const { frequencies } = this.network;
    const positions = queryPositions.map((index) => sequence.positions?.[index] ?? index);
    const turned = (rows: Float32Array): Float32Array =>
      frequencies ? turn(rows, positions, frequencies) : rows;
    return {
      queries: turned(queries),
      keys: turned(keys),
      values,
      queryPositions,
      keyPositions,
      layout: sequence.layout,
    };
  }

  attend(layer: number, operands: Operands): Float32Array {
    const { attentions, queryPositions, keyPositions } = this;
    const { keep, keyKeep = keep } = this.sequence;
    const listen: Listener | undefined =
      attentions &&
      ((head, query, shares) => {
        const row = (layer * this.network.shape.heads + head) * keep.length + queryPositions[query];
        for (const [key, share] of shares.entries())
          attentions[row * keyKeep.length + keyPositions[key]] = share;
      });
    const listeners = [listen, this.watcher?.attention?.(layer, this.place)].filter((one) => !!one);
    const tellAll: Listener = (...row) => {
      for (const listener of listeners) listener(...row);
    };
    return attend(this.network, operands, listeners.length > 0 ? tellAll : undefined);
  }

  /** Gives the rows back. */
  show(layer: number, stage: Stage, rows: Float32Array): Float32Array {
    this.watcher?.inLayer(layer, stage, this.place, rows);
    return rows;
  }
}

function runCore({ shape }: Network, passage: Passage): SequenceResult {
  const { sequence } = passage;
  const { keep, keyKeep = keep, outputGradient } = sequence;
  const [keys, values] = [sequence.keys, sequence.values].map((rows) =>
    keptRows(rows as Float32Array, keyKeep),
  );
  const operands = passage.operands(passage.rows, keys, values);
  const result = {
    hidden: withMaskedRows(passage.attend(0, operands), keep, shape.dim),
    attentions: passage.attentions,
  };
  if (!outputGradient) return result;
  const [ofQueries, ofKeys, ofValues] = gradients(shape, operands, keptRows(outputGradient, keep));
  const keyWidth = shape.kvHeads * shape.headDim;
  return {
    ...result,
    queryGradient: withMaskedRows(ofQueries, keep, shape.dim),
    keyGradient: withMaskedRows(ofKeys, keyKeep, keyWidth),
    valueGradient: withMaskedRows(ofValues, keyKeep, keyWidth),
  };
}

/** The FFN up to its last projection. */
function innerLayer(weights: BlockWeights, { activation }: BlockShape): RowOperation {
  const up = affine(weights.up);
  const activate = ACTIVATIONS[activation];
  if (!weights.gate) return (rows) => up(rows).map(activate);
  const gate = affine(weights.gate);
  return (rows) => {
    const gates = gate(rows);
    return up(rows).map((value, index) => value * activate(gates[index]));
  };
}

/** Reads the layer's weights, and gives what takes a sequence through it. */
function layerOf({ shape, layers }: Network, index: number): (passage: Passage) => Float32Array {
  const layer = layers[index];
  const projections = (['query', 'key', 'value'] as const).map(
    (stage) => [stage, affine(layer[stage])] as const,
  );
  const output = affine(layer.output);
  function attention(passage: Passage, rows: Float32Array): Float32Array {
    const [queries, keys, values] = projections.map(([stage, project]) =>
      passage.show(index, stage, project(rows)),
    );
    const context = passage.attend(index, passage.operands(queries, keys, values));
    return output(passage.show(index, 'attention', context));
  }
  const { block } = shape;
  if (!layer.block || !block) return (passage) => attention(passage, passage.rows);

  const [inner, down] = [innerLayer(layer.block, block), affine(layer.block.down)];
  const norms = {
    attention: normalisation(layer.block.attentionNorm, block),
    FFN: normalisation(layer.block.ffnNorm, block),
  };
  return (passage) => {
    function residual(x: Float32Array, name: Sublayer, sublayer: RowOperation): Float32Array {
      const norm: RowOperation = (rows) => passage.show(index, `${name} norm`, norms[name](rows));
      const sum: RowOperation = (rows) =>
        passage.show(index, `${name} sum`, add(x, sublayer(rows)));
      return block?.normFirst ? sum(norm(x)) : norm(sum(x));
    }
    const mixed = residual(passage.rows, 'attention', (x) => attention(passage, x));
    return residual(mixed, 'FFN', (x) => down(passage.show(index, 'FFN', inner(x))));
  };
}

/** The whole batch passes one layer at a time, so that each weight is read once. */
export function runReference(
  network: Network,
  sequences: readonly Sequence[],
  logits: LogitRows = 'all',
  watcher?: Watcher,
): SequenceResult[] {
  const { shape, patchProjection, inputNorm, finalNorm, tokenHead } = network;
  const batch = sequences.map((sequence, place) => new Passage(network, sequence, place, watcher));
  if (shape.core) return batch.map((passage) => runCore(network, passage));
  const normalise = (name: 'input norm' | 'final norm', norm?: Norm): void => {
    if (!norm || !shape.block) return;
    const operation = normalisation(norm, shape.block);
    for (const passage of batch) {
      passage.rows = operation(passage.rows);
      watcher?.outside(name, passage.place, passage.rows);
    }
  };

  const project = patchProjection && affine(patchProjection);
  for (const passage of batch) {
    const { patches, keep } = passage.sequence;
    if (project && patches) passage.rows = add(passage.rows, project(keptRows(patches, keep)));
    watcher?.outside('input', passage.place, passage.rows);
  }
  normalise('input norm', inputNorm);
  for (const index of network.layers.keys()) {
    const run = layerOf(network, index);
    for (const passage of batch) passage.rows = passage.show(index, 'result', run(passage));
  }
  normalise('final norm', finalNorm);

  const classify = tokenHead && affine(tokenHead);
  return batch.map(({ rows, attentions, sequence: { keep } }) => {
    const result = { hidden: withMaskedRows(rows, keep, shape.dim), attentions };
    if (!classify) return result;
    const last = logits === 'last';
    const kept = last ? Uint8Array.of(Math.sign(rows.length)) : keep;
    const tokenLogits = withMaskedRows(
      classify(last ? rows.slice(-shape.dim) : rows),
      kept,
      tokenHead.outputs,
    );
    return { ...result, tokenLogits };
  });
}

/** It has no cache: a sequence that continues another is run again from that one's start. */
export function referenceMachine(network: Network): Machine {
  let earlier: Sequence;
  return (batch, logits) => {
    const [{ past, keep, hidden, positions = [] }] = batch;
    if (!past) {
      earlier = batch[0];
      return runReference(network, batch, logits);
    }
    earlier = {
      keep: Uint8Array.from([...past, ...keep]),
      hidden: Float32Array.from([...earlier.hidden, ...hidden]),
      positions: Int32Array.from([...(earlier.positions ?? []), ...positions]),
    };
    const [whole] = runReference(network, [earlier], keep.length === 1 ? 'last' : logits);
    const labels = network.shape.tokenLabels ?? 0;
    return [
      {
        hidden: whole.hidden.slice(-hidden.length),
        tokenLogits: whole.tokenLogits?.slice(-keep.length * labels),
      },
    ];
  };
}
