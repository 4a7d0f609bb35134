/** Weights that would saturate, underflow or coarsen a tensor, and that the compiler must handle. */

import { describe, expect, test } from 'vitest';
import { relativeError } from '../../bench/attention-accuracy.js';
import { modelMachine } from '../../src/analysis/sim/golden.js';
import { runReference } from '../../src/ir/reference/reference.js';
import { solve } from '../../src/runtime/problem.js';
import { tunedGraph } from '../../src/runtime/tuned-graph.js';
import {
  byModel,
  byReference,
  DECODERS,
  decoderProblem,
  type Edit,
  editedDecoder,
  greedy,
  idsInput,
  someIds,
} from '../support/decoders.js';
import { problemOf } from '../support/problems.js';

const QWEN = {
  ...DECODERS.qwen2,
  ...{ hidden_size: 64, intermediate_size: 32, num_hidden_layers: 1 },
  ...{ num_attention_heads: 2, num_key_value_heads: 1, head_dim: 64 },
  ...{ rope_theta: 1e6, rope_parameters: undefined, max_position_embeddings: 1024 },
  tie_word_embeddings: false,
};

const problemWith = (edit: Edit, length = 32, keys = {}) =>
  decoderProblem(
    { model: { checkpoint: editedDecoder(QWEN, edit), ...keys }, hardware: { rows: 32, cols: 32 } },
    idsInput(someIds(length)),
  );

async function errorWith(edit: Edit, length?: number): Promise<number> {
  const problem = await problemWith(edit, length);
  const { machine, accelerator } = modelMachine(problem);
  const got = solve(problem, machine).tensors.get('logits')?.data as Float32Array;
  expect(accelerator.saturated).toBe(false);
  return relativeError(got, byReference(problem).logits.data);
}

const times =
  (...factors: [RegExp, number][]): Edit =>
  (name, _row, _column, value) =>
    value * (factors.find(([pattern]) => pattern.test(name))?.[1] ?? 1);

/** RoPE's pair 0 turns fastest, and pair 31 slowest. */
const keyBias =
  (...pairs: number[]): Edit =>
  (name, _row, column, value) =>
    name.endsWith('k_proj.bias') && pairs.includes(column % 32) ? 130 : value;

const STREAM = /embed_tokens|o_proj|down_proj/;

/** One of `someIds` that the compiler's probe does not draw. */
const LARGE_TOKEN = 16;

const EDITS: Record<string, Edit> = {
  'a huge residual stream': times([STREAM, 1e6]),
  'a huge V': times([/v_proj/, 1e6], [/o_proj/, 1e-6]),
  'a tiny V': times([/v_proj/, 1e-5], [/o_proj/, 1e5]),
  'four huge channels in V': (name, row, column, value) => {
    if (name.includes('o_proj')) return column % 64 < 4 ? value / 100 : value;
    const channel = name.endsWith('bias') ? column : row;
    return name.includes('v_proj') && channel < 4 ? value * 100 : value;
  },
  'a huge gated product': times([/up_proj/, 1e6], [/down_proj/, 1e-6]),
  'a tiny Q beside a huge K': times([/q_proj/, 1e-5], [/k_proj/, 1e5]),
  'a tiny norm': times([/input_layernorm/, 1e-5], [/[qkv]_proj.weight/, 1e5]),
  'a huge last norm': times([/model.norm/, 1e6], [/lm_head/, 1e-6]),
  'huge logits': times([/lm_head/, 1e6]),
  "biases of 130 in K's slowest pairs": keyBias(29, 30, 31),
};

describe.each(Object.entries(EDITS))('%s', (_, edit) => {
  test('costs no more than ordinary weights do', async () => {
    expect(await errorWith(edit)).toBeLessThan(1.5 * (await errorWith(times())));
  });

  test('is tuned to a graph that computes the same in float', async () => {
    const { design, workload, batch } = await problemWith(edit);
    const [[want], [got]] = [workload.network, tunedGraph(design, workload)].map((graph) =>
      runReference(graph, batch.sequences),
    );
    expect(relativeError(got.hidden, want.hidden)).toBeLessThan(1e-4);
    expect(relativeError(got.tokenLogits, want.tokenLogits)).toBeLessThan(1e-4);
  });
});

test('a stream that had to be scaled down has room for a token far larger than the rest', async () => {
  const edit: Edit = (name, row, column, value) =>
    times([STREAM, 1e6])(name, row, column, value) *
    (name.includes('embed') && row === LARGE_TOKEN ? 1000 : 1);
  expect(await errorWith(edit)).toBeLessThan(1.5 * (await errorWith(times())));
});

test("a stream far below its norm's epsilon is raised only as far as the epsilon can follow", async () => {
  const keys = { n_embd: 64, n_head: 2 };
  const checkpoint = editedDecoder({ ...DECODERS.gpt2, ...keys }, times([/wte|wpe|c_proj/, 1e-7]));
  const problem = await decoderProblem({ model: { checkpoint } }, idsInput(someIds(8)));
  const [got, want] = [byModel, byReference].map((by) => by(problem).last_hidden_state.data);
  expect(relativeError(got, want)).toBeLessThan(0.01);
});

// Such a pair's own 8 bits set this floor.
test("biases of 130 in K's fast and slow pairs, at 512 tokens", async () => {
  expect(await errorWith(keyBias(0, 30, 31), 512)).toBeLessThan(0.1);
});

test('ordinary weights leave every tensor as it is', async () => {
  const { design, workload } = await problemOf({
    model: { kind: 'block', dim: 32, heads: 2, ffn: 48 },
  });
  expect(tunedGraph(design, workload).nodes.some(({ exponent }) => exponent)).toBe(false);
});

describe('with a huge stream and centred keys', () => {
  const edit: Edit = (...place) => keyBias(0, 31)(...place) * (STREAM.test(place[0]) ? 1e6 : 1);

  test('no bit depends on model.tokens', async () => {
    const [short, long] = await Promise.all(
      [4, 600].map((tokens) => problemWith(edit, 4, { tokens })),
    );
    expect(byModel(long)).toEqual(byModel(short));
  });

  test('decoding equals prefill in every bit', async () => {
    const spec = { model: { checkpoint: editedDecoder(QWEN, edit) } };
    const decoded = byModel(await decoderProblem(spec, idsInput(someIds(5)), greedy(6)));
    const ids = [...decoded.sequences.data].slice(0, -1);
    expect(ids.length).toBeGreaterThan(5);
    expect(byModel(await decoderProblem(spec, idsInput(ids))).logits).toEqual(decoded.logits);
  });
});
