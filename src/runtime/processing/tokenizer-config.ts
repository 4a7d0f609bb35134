/** The settings that lie beside a tokenizer.json, gathered as transformers gathers them. */
import { z } from 'zod';
import { findJson, type Repository } from '../../frontend/repository.js';

const flag = z.boolean().nullish();

/** A token that is matched whole, before the text is split. */
export const addedToken = z
  .object({
    content: z.string(),
    special: z.boolean().default(true),
    normalized: z.boolean().optional(),
    single_word: z.boolean().default(false),
    lstrip: z.boolean().default(false),
    rstrip: z.boolean().default(false),
  })
  .transform((token) => ({ ...token, normalized: token.normalized ?? !token.special }));

export type AddedToken = z.output<typeof addedToken>;

/** Files give a special token as its text, or as a record that has it. */
const specialToken = z.preprocess(
  (given) => (typeof given === 'string' ? { content: given } : given),
  addedToken,
);

const refused = z
  .literal(false, 'is not supported; pass input_ids with --input, or remove the key')
  .nullish();

const tokensSchema = z.looseObject({
  additional_special_tokens: z.array(specialToken).nullish(),
  extra_special_tokens: z
    .union([z.array(specialToken), z.record(z.string(), specialToken)])
    .nullish(),
});

const configSchema = tokensSchema.extend({
  tokenizer_class: z.string().nullish(),
  added_tokens_decoder: z.record(z.string(), addedToken).optional(),
  model_max_length: z.union([z.number(), z.literal(Number.POSITIVE_INFINITY)]).nullish(),
  max_len: z.number().nullish(),
  model_input_names: z.array(z.string()).nullish(),
  truncation_side: z.enum(['left', 'right'], 'is not known; use left or right').nullish(),
  do_lower_case: flag,
  strip_accents: flag,
  tokenize_chinese_chars: flag,
  add_prefix_space: flag,
  legacy: flag,
  split_special_tokens: refused,
  sanitize_control_tokens: refused,
  fix_mistral_regex: refused,
  chat_template: z
    .union([
      z.string(),
      z
        .array(z.object({ name: z.string(), template: z.string() }))
        .transform((named) => named.find(({ name }) => name === 'default')?.template),
    ])
    .nullish(),
});

export type TokenizerConfig = z.output<typeof configSchema>;

/** Older checkpoints keep their special tokens in a file of their own, which then comes first. */
export async function readTokenizerConfig(files: Repository): Promise<TokenizerConfig> {
  const config = (await findJson(files, 'tokenizer_config.json', configSchema)) ?? {};
  if (config.added_tokens_decoder) return config;
  return { ...config, ...(await findJson(files, 'special_tokens_map.json', tokensSchema)) };
}

/** By role, such as `bos_token`. `usual` has those that the tokenizer's class assumes. */
export function namedTokens(
  config: TokenizerConfig,
  usual: Readonly<Record<string, string>> = {},
): Record<string, AddedToken> {
  const extra = Array.isArray(config.extra_special_tokens) ? {} : config.extra_special_tokens;
  const named = Object.entries({ ...usual, ...config, ...extra }).flatMap(([role, value]) => {
    const token = role.endsWith('_token') && specialToken.safeParse(value).data;
    return token ? [[role, token] as const] : [];
  });
  return Object.fromEntries(named);
}

/** The special tokens that have no role. */
export function unnamedTokens(config: TokenizerConfig): AddedToken[] {
  const { extra_special_tokens: extra, additional_special_tokens: additional } = config;
  return Array.isArray(extra) && extra.length > 0 ? extra : (additional ?? []);
}
