/** The sentence-transformers modules that turn a checkpoint's hidden states into one vector. */
import { z } from 'zod';
import { readJson } from '../../support/files/json.js';
import { openTensors } from '../../support/files/tensor-files.js';
import type { Repository } from '../repository.js';
import { linear, StoredWeights } from '../weights.js';
import type { HostActivation, PoolingMode, Summary, VectorStep } from '../workload.js';
import { WEIGHTS_FILE } from './shards.js';

/** The older switch for each mode, in the order in which their results are joined. */
const POOLING_SWITCHES: Readonly<Record<PoolingMode, string>> = {
  cls: 'pooling_mode_cls_token',
  max: 'pooling_mode_max_tokens',
  mean: 'pooling_mode_mean_tokens',
  mean_sqrt_len_tokens: 'pooling_mode_mean_sqrt_len_tokens',
  weightedmean: 'pooling_mode_weightedmean_tokens',
  lasttoken: 'pooling_mode_lasttoken',
};
const POOLING_MODES = Object.keys(POOLING_SWITCHES) as PoolingMode[];

const DENSE_ACTIVATIONS: ReadonlyMap<string, HostActivation> = new Map([
  ['Identity', 'none'],
  ['ReLU', 'relu'],
  ['Tanh', 'tanh'],
]);

const className = z.string().transform((path) => path.slice(path.lastIndexOf('.') + 1));
const modulesSchema = z.array(z.object({ type: className, path: z.string() }));
const poolingSchema = z.looseObject({
  pooling_mode: z.union([z.string(), z.array(z.string())]).nullish(),
});
const denseSchema = z.object({
  out_features: z.int().positive(),
  bias: z.boolean().default(true),
  activation_function: className.default('Tanh'),
});

/** The hidden states are still of use, so this ends in a note and not in a refusal. */
class CannotFollow extends Error {}

async function moduleFile(repository: Repository, folder: string, file: string): Promise<string> {
  const path = await repository.find(`${folder}/${file}`);
  if (!path) throw new CannotFollow(`${folder}/${file} is missing`);
  return path;
}

async function readPoolings(repository: Repository, folder: string): Promise<PoolingMode[]> {
  const config = readJson(await moduleFile(repository, folder, 'config.json'), poolingSchema);
  const names = config.pooling_mode
    ? [config.pooling_mode].flat()
    : POOLING_MODES.filter((mode) => config[POOLING_SWITCHES[mode]]);
  if (names.length === 0) throw new CannotFollow(`${folder}/config.json names no pooling`);
  return names.map((name) => {
    const mode = POOLING_MODES.find((known) => known === name);
    if (!mode) throw new CannotFollow(`pooling_mode ${name} is not supported`);
    return mode;
  });
}

async function readDense(repository: Repository, folder: string, inputs: number) {
  const config = readJson(await moduleFile(repository, folder, 'config.json'), denseSchema);
  const activation = DENSE_ACTIVATIONS.get(config.activation_function);
  if (!activation) {
    throw new CannotFollow(`activation_function ${config.activation_function} is not supported`);
  }
  const path = await moduleFile(repository, folder, WEIGHTS_FILE);
  const weights = new StoredWeights(path, openTensors(path));
  const layer = linear(weights, 'linear', config.out_features, inputs, config.bias);
  const [extra] = weights.check(`Check that it belongs with ${folder}/config.json.`);
  if (extra) throw new CannotFollow(extra);
  return { kind: 'dense', linear: layer, activation } satisfies VectorStep;
}

async function followModules(repository: Repository, path: string, dim: number): Promise<Summary> {
  const [encoder, pooling, ...rest] = readJson(path, modulesSchema);
  if (encoder?.type !== 'Transformer' || pooling?.type !== 'Pooling') {
    throw new CannotFollow('modules.json does not start with a Transformer and a Pooling');
  }
  const poolings = await readPoolings(repository, pooling.path);
  const steps: VectorStep[] = [];
  let width = poolings.length * dim;
  for (const { type, path: folder } of rest) {
    if (type === 'Normalize') {
      steps.push({ kind: 'normalise' });
    } else if (type === 'Dense') {
      const dense = await readDense(repository, folder, width);
      steps.push(dense);
      width = dense.linear.outputs;
    } else {
      throw new CannotFollow(`the module ${type} is not supported`);
    }
  }
  return { poolings, steps };
}

export async function readSentenceModules(
  repository: Repository,
  dim: number,
): Promise<{ summary?: Summary; notes: string[] }> {
  const path = await repository.find('modules.json');
  try {
    return { summary: path ? await followModules(repository, path, dim) : undefined, notes: [] };
  } catch (error) {
    if (!(error instanceof CannotFollow)) throw error;
    return { notes: [`${repository.subject} gives no sentence_embedding: ${error.message}`] };
  }
}
