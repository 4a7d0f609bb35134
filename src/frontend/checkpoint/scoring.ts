/** How a classifier's logits become scores, as in transformers' pipelines. */
import { z } from 'zod';
import { readJson } from '../../support/files/json.js';
import { LIMITS } from '../../support/limits.js';
import { either } from '../../support/wording.js';
import type { Scoring } from '../workload.js';

const PROBLEMS = ['single_label_classification', 'multi_label_classification', 'regression'];

const schema = z.object({
  problem_type: z.enum(PROBLEMS, `is not known; use ${either(PROBLEMS)}`).nullish(),
});

export function readScoring(configPath: string, labels: number): Scoring {
  const { problem_type: problem } = readJson(configPath, schema, LIMITS.configBytes);
  if (problem === 'regression') return 'none';
  return problem === 'multi_label_classification' || labels === 1 ? 'sigmoid' : 'softmax';
}
