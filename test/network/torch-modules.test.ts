import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PLAIN_ATTENTION } from '../../src/ir/network.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { seededTensors } from '../support/checkpoint.js';
import { load, open, refusal, scratchFolder } from '../support/checkpoint-runs.js';

const attention = { kind: 'attention', dim: 4, heads: 2 };
const SHAPES = {
  in_proj_weight: [12, 4],
  in_proj_bias: [12],
  'out_proj.weight': [4, 4],
  'out_proj.bias': [4],
};

const under = (prefix: string, shapes: Record<string, number[]>) =>
  Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [prefix + name, shape]));

function stateDict(shapes: Record<string, number[]>) {
  const weights = join(scratchFolder(), 'state.safetensors');
  const tensors = seededTensors(shapes);
  writeTensors(weights, tensors);
  return { weights, tensors };
}

test('another seed gives other weights', async () => {
  const weightOf = async (seed: number) =>
    (await load({ ...attention, seed })).network.layers[0].key.weight();
  expect(await weightOf(2)).not.toEqual(await weightOf(3));
});

test('the shape needs no weights file', async () => {
  const model = await open({ ...attention, weights: 'absent.npz' });
  expect(model.shape).toEqual({
    ...{ dim: 4, heads: 2, kvHeads: 2, headDim: 2, tokens: 128, layers: 1 },
    attention: PLAIN_ATTENTION,
  });
  expect(await refusal(model.load)).toContain('absent.npz: there is no such file');
});

test.each(['net.attn.', 'net.attn'])('finds tensors after the prefix %s', async (prefix) => {
  const { weights, tensors } = stateDict({ ...under('net.attn.', SHAPES), 'net.extra': [1] });
  const { network, notes } = await load({ ...attention, weights, prefix });
  const fused = tensors.get('net.attn.in_proj_weight')?.data;
  expect(network.layers[0].value.weight()).toEqual(fused?.slice(32));
  expect(notes).toEqual([expect.stringContaining('has 1 unused tensor: net.extra')]);
});

test('takes the state dict of a lone encoder layer', async () => {
  const { weights, tensors } = stateDict({
    ...under('self_attn.', SHAPES),
    ...under('linear1.', { weight: [6, 4], bias: [6] }),
    ...under('linear2.', { weight: [4, 6], bias: [4] }),
    ...under('norm1.', { weight: [4], bias: [4] }),
    ...under('norm2.', { weight: [4], bias: [4] }),
  });
  const { network } = await load({ ...attention, kind: 'block', ffn: 6, weights });
  expect(network.layers[0].block?.ffnNorm.beta()).toEqual(tensors.get('norm2.bias')?.data);
});

test.each([
  [under('attn.', SHAPES), 'has no tensor in_proj_weight; set model.prefix to "attn."'],
  [{ q: [4, 4] }, "save the module's state_dict() in place of q"],
  [{ ...SHAPES, 'out_proj.weight': [4, 5] }, 'out_proj.weight has shape [4, 5], not [4, 4]'],
  [{ in_proj_weight: [12, 4], in_proj_bias: [12] }, 'lacks out_proj.weight, out_proj.bias'],
  [{ ...SHAPES, bias_k: [1, 1, 4] }, 'add_bias_kv is not supported'],
])('refuses the tensors %j', async (shapes, problem) => {
  const { weights } = stateDict(shapes);
  expect(await refusal(() => load({ ...attention, weights }))).toContain(problem);
});

test('refuses a weight that is not finite', async () => {
  const { weights, tensors } = stateDict(SHAPES);
  tensors.get('out_proj.bias')?.data.fill(Number.NaN, 3);
  writeTensors(weights, tensors);
  const { output } = (await load({ ...attention, weights })).network.layers[0];
  expect(await refusal(output.bias)).toContain('out_proj.bias holds NaN');
});
