/** Puts a user's message into a checkpoint's chat template. */
import { Template } from '@huggingface/jinja';
import { z } from 'zod';
import type { Repository } from '../../frontend/repository.js';
import { InputError } from '../../support/errors.js';
import { readJson } from '../../support/files/json.js';
import { readText } from '../../support/files/text.js';
import { specialToken } from './special-token.js';

const configSchema = z.object({
  chat_template: z
    .union([
      z.string(),
      z
        .array(z.object({ name: z.string(), template: z.string() }))
        .transform((named) => named.find(({ name }) => name === 'default')?.template),
    ])
    .nullish(),
  bos_token: specialToken.nullish(),
  eos_token: specialToken.nullish(),
  unk_token: specialToken.nullish(),
  pad_token: specialToken.nullish(),
});

export async function loadChatTemplate(files: Repository): Promise<(message: string) => string> {
  const [configPath, ownFile] = [
    await files.find('tokenizer_config.json'),
    await files.find('chat_template.jinja'),
  ];
  const { chat_template: inConfig, ...tokens } = configPath
    ? readJson(configPath, configSchema)
    : configSchema.parse({});
  const source = ownFile ? readText(ownFile) : inConfig;
  if (!source) {
    throw new InputError(
      `--chat: ${files.subject} has no chat template; remove the flag, and write the prompt out`,
    );
  }
  return (content) => {
    try {
      const messages = [{ role: 'user', content }];
      return new Template(source).render({ ...tokens, messages, add_generation_prompt: true });
    } catch (error) {
      throw new InputError(
        `--chat: the template of ${files.subject} failed (${(error as Error).message}); ` +
          'remove the flag, and write the prompt out',
      );
    }
  };
}
