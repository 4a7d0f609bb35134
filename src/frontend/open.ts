/** From a spec's `model` to its shape and, only when they are asked for, its weights. */
import { isAbsolute } from 'node:path';
import type { Shape } from '../ir/network.js';
import { InputError } from '../support/errors.js';
import type { Progress } from '../support/progress.js';
import { attentionShape } from './attention-shape.js';
import { assembleClassifier, assembleEmbedding, assembleNetwork } from './checkpoint/assemble.js';
import { readConfig } from './checkpoint/config.js';
import { isSpare, plainName } from './checkpoint/families.js';
import { readGenerationConfig } from './checkpoint/generation-config.js';
import { readScoring } from './checkpoint/scoring.js';
import { readSentenceModel } from './checkpoint/sentence-modules.js';
import { checkpointShape, chooseHead } from './checkpoint/shape.js';
import { openCheckpointTensors } from './checkpoint/shards.js';
import { HubRepository } from './hub/hub-repository.js';
import { folderRepository, type Repository, requireFile } from './repository.js';
import type { CheckpointSpec, Spec } from './spec/spec.js';
import { loadModule, moduleShape } from './torch-modules.js';
import { StoredWeights } from './weights.js';
import type { Workload } from './workload.js';

export interface Model {
  readonly shape: Shape;
  /** Fetches the weights, and checks that each tensor is there and has the right shape. */
  load(): Promise<Workload>;
}

const toStandardError: Progress = (message) => process.stderr.write(`${message}\n`);

function openRepository(
  place: string,
  key: string,
  progress: Progress,
  revision?: string,
): Repository {
  if (!isAbsolute(place)) return new HubRepository(place, key, progress, revision);
  if (revision) {
    throw new InputError(
      `model.revision: ${revision} applies to a hub id, but ${place} is a folder; remove the key`,
    );
  }
  return folderRepository(place, key);
}

/** A spec that names its head asks for that head's outputs, and can do without the embedding. */
async function sentenceParts(
  files: Repository,
  { head, tokens }: CheckpointSpec,
  dim: number,
): Promise<Pick<Workload, 'sentenceEmbedding' | 'text' | 'notes'>> {
  const { summary, text, obstacle } = await readSentenceModel(files, dim);
  const problem = `${files.subject} gives no sentence_embedding: ${obstacle}`;
  if (obstacle && head === 'auto') {
    throw new InputError(`${problem}. Set model.head to none to get the hidden states alone`);
  }
  return {
    sentenceEmbedding: summary,
    text: { ...text, limit: tokens ? { tokens, source: 'model.tokens' } : text?.limit },
    notes: obstacle ? [problem] : [],
  };
}

async function openCheckpoint(
  spec: Spec,
  model: CheckpointSpec,
  progress: Progress,
): Promise<Model> {
  const files = openRepository(model.checkpoint, 'model.checkpoint', progress, model.revision);
  const configPath = await requireFile(files, 'config.json', 'use what save_pretrained writes');
  const config = readConfig(configPath, `config.json of ${files.subject}`);
  const head = chooseHead(model, config);
  const shape = checkpointShape(spec, model, config, head);
  const isText = config.input.kind === 'text';
  if (model.tokenizer && !isText) {
    throw new InputError(`model.tokenizer: ${model.tokenizer} does not apply to images; remove it`);
  }

  async function load(): Promise<Workload> {
    const inputFiles = model.tokenizer
      ? openRepository(model.tokenizer, 'model.tokenizer', progress)
      : files;
    const weights = new StoredWeights(files.subject, await openCheckpointTensors(files), (name) =>
      plainName(config.family, name),
    );
    const network = assembleNetwork(weights, config, shape);
    const embedding = assembleEmbedding(weights, config, shape, inputFiles);
    const classifier = head === 'classify' ? assembleClassifier(weights, config) : undefined;
    const headless = head === 'none' ? '' : ', or set model.head to none if it has no such head';
    const wayOut = `Check that config.json belongs with these weights${headless}.`;
    const notes = weights.check(wayOut, isSpare);
    const sentence = isText ? await sentenceParts(files, model, shape.dim) : undefined;
    return {
      network,
      embedding,
      classifier,
      ...sentence,
      labels: head === 'none' || head === 'lm' ? undefined : config.labels,
      scoring: classifier && readScoring(configPath, config.labels.length),
      ...(shape.language &&
        (await readGenerationConfig(files, configPath, shape.tokenLabels as number))),
      notes: [...notes, ...(sentence?.notes ?? [])],
    };
  }
  return { shape, load };
}

/** Of a checkpoint, this reads or downloads config.json and nothing else. */
export async function openModel(spec: Spec, progress = toStandardError): Promise<Model> {
  const { model } = spec;
  if (model.kind === 'checkpoint') return openCheckpoint(spec, model, progress);
  const shape = moduleShape(model, attentionShape(spec, model.heads));
  return { shape, load: async () => loadModule(model, shape) };
}
