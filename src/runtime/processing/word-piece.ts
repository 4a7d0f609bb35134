/** Older BERT checkpoints have only vocab.txt. This builds the tokenizer.json that they imply. */
import { z } from 'zod';
import type { Repository } from '../../frontend/repository.js';
import { InputError } from '../../support/errors.js';
import { readJson } from '../../support/files/json.js';
import { readText } from '../../support/files/text.js';
import { specialToken } from './special-token.js';

// The defaults are those of transformers' BertTokenizer.
const settingsSchema = z.object({
  tokenizer_class: z
    .string()
    .regex(/^(Distil)?BertTokenizer(Fast)?$/, 'is not supported; save a tokenizer.json for it')
    .nullish(),
  do_lower_case: z.boolean().default(true),
  strip_accents: z.boolean().nullable().default(null),
  tokenize_chinese_chars: z.boolean().default(true),
  unk_token: specialToken.default('[UNK]'),
  cls_token: specialToken.default('[CLS]'),
  sep_token: specialToken.default('[SEP]'),
  pad_token: specialToken.default('[PAD]'),
  mask_token: specialToken.default('[MASK]'),
});

export async function wordPieceDefinition(files: Repository, vocabPath: string): Promise<object> {
  const settingsPath = await files.find('tokenizer_config.json');
  const settings = settingsPath ? readJson(settingsPath, settingsSchema) : settingsSchema.parse({});
  const addedPath = await files.find('added_tokens.json');
  const added = addedPath ? readJson(addedPath, z.record(z.string(), z.int())) : {};

  const words = readText(vocabPath).replace(/\n$/, '').split('\n');
  const ids = new Map([...words.map((word, id) => [word, id] as const), ...Object.entries(added)]);
  const { unk_token, cls_token, sep_token, pad_token, mask_token } = settings;
  const absent = [unk_token, cls_token, sep_token].find((word) => !ids.has(word));
  if (absent) throw new InputError(`${vocabPath} has no line ${absent}; fetch the file again`);
  const special = [unk_token, cls_token, sep_token, pad_token, mask_token];

  return {
    version: '1.0',
    added_tokens: [...new Set([...special, ...Object.keys(added)])]
      .filter((content) => ids.has(content))
      .map((content) => ({
        content,
        id: ids.get(content),
        special: special.includes(content),
        normalized: !special.includes(content),
        single_word: false,
        lstrip: false,
        rstrip: false,
      })),
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: settings.tokenize_chinese_chars,
      strip_accents: settings.strip_accents,
      lowercase: settings.do_lower_case,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    model: {
      type: 'WordPiece',
      vocab: Object.fromEntries(ids),
      unk_token,
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
    },
    post_processor: {
      type: 'BertProcessing',
      cls: [cls_token, ids.get(cls_token)],
      sep: [sep_token, ids.get(sep_token)],
    },
    decoder: null,
  };
}
