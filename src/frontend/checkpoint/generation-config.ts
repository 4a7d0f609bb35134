/** What a checkpoint says about generating text. Only its stop tokens are followed. */
import { z } from 'zod';
import { readJson } from '../../support/files/json.js';
import { LIMITS } from '../../support/limits.js';
import type { Repository } from '../repository.js';
import type { Workload } from '../workload.js';

/** The keys that change even a greedy text in transformers, each with the value that does not. */
const NEUTRAL: Readonly<Record<string, unknown>> = {
  num_beams: 1,
  repetition_penalty: 1,
  no_repeat_ngram_size: 0,
  min_length: 0,
  min_new_tokens: 0,
  bad_words_ids: [],
  suppress_tokens: [],
  begin_suppress_tokens: [],
  sequence_bias: [],
  stop_strings: [],
  forced_bos_token_id: null,
  forced_eos_token_id: null,
};

const schema = z.looseObject({
  eos_token_id: z
    .union([z.int(), z.array(z.int())], 'is not allowed; use a token id, or a list of them')
    .nullish()
    .transform((ids) => [ids ?? []].flat()),
});

/** Older checkpoints keep these settings in config.json. */
export async function readGenerationConfig(
  files: Repository,
  configPath: string,
): Promise<Pick<Workload, 'stopTokens' | 'generationNotes'>> {
  const read = (path: string) => readJson(path, schema, LIMITS.configBytes);
  const settings = read((await files.find('generation_config.json')) ?? configPath);
  const ignored = Object.keys(NEUTRAL).filter(
    (key) => JSON.stringify(settings[key] ?? NEUTRAL[key]) !== JSON.stringify(NEUTRAL[key]),
  );
  const note =
    `${files.subject} sets ${ignored.join(', ')}, which attnforge does not apply, ` +
    "so its text may differ from transformers'";
  return {
    stopTokens: (settings.eos_token_id.length > 0 ? settings : read(configPath)).eos_token_id,
    generationNotes: ignored.length > 0 ? [note] : [],
  };
}
