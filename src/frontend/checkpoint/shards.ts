/** The tensors of a checkpoint, from one file or from the shards that an index lists. */
import { z } from 'zod';
import { readJson } from '../../support/files/json.js';
import type { StoredTensor, StoredTensors } from '../../support/files/tensor.js';
import { openTensors } from '../../support/files/tensor-files.js';
import { LIMITS } from '../../support/limits.js';
import { type Repository, requireFile } from '../repository.js';

export const WEIGHTS_FILE = 'model.safetensors';
const INDEX_FILE = `${WEIGHTS_FILE}.index.json`;

const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });

export async function openCheckpointTensors(repository: Repository): Promise<StoredTensors> {
  const whole = await repository.find(WEIGHTS_FILE);
  if (whole) return openTensors(whole);

  const index = await repository.find(INDEX_FILE);
  if (!index) {
    throw repository.lacks(
      WEIGHTS_FILE,
      'fetch it, if there is one. A pickle such as pytorch_model.bin can run code and is never ' +
        'read: load that in transformers, and write it again with save_pretrained',
    );
  }
  const tensors = new Map<string, StoredTensor>();
  const homes = new Map(
    Object.entries(readJson(index, indexSchema, LIMITS.configBytes).weight_map),
  );
  for (const shard of new Set(homes.values())) {
    const path = await requireFile(repository, shard, `fetch every shard in ${INDEX_FILE}`);
    for (const [name, tensor] of openTensors(path)) {
      // Where two shards hold one name, the index says which is meant.
      if (!tensors.has(name) || homes.get(name) === shard) tensors.set(name, tensor);
    }
  }
  return tensors;
}
