/** RoBERTa and XLM-R: BERT, with positions that count on from the padding token's id. */
import { LIMITS } from '../../support/limits.js';
import { KEY } from '../checkpoint/config.js';
import { whole } from '../spec/fields.js';
import { readBert } from './bert.js';
import type { Family } from './family.js';

export const roberta: Family = {
  prefix: 'roberta.',
  spare: /^(embeddings\.(position|token_type)_ids$|pooler\.|lm_head\.)/,
  read(config) {
    const positions = config.key('max_position_embeddings', KEY.entries.default(512));
    const paddingId = whole(0, LIMITS.vocabulary)
      .default(1)
      .refine((id) => id + 1 < positions, `is past the ${positions} positions; correct it`);
    const classifier = ['classifier.dense', 'tanh', 'classifier.out_proj'] as const;
    return readBert(config, classifier, config.key('pad_token_id', paddingId));
  },
};
