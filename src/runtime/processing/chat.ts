/** Puts a user's message into a checkpoint's chat template. */
import type { Repository } from '../../frontend/repository.js';
import { InputError } from '../../support/errors.js';
import { readText } from '../../support/files/text.js';
import type { TextEncoder } from './tokenizer.js';

export async function loadChatTemplate(
  files: Repository,
  { chatTemplate, named }: TextEncoder,
): Promise<(message: string) => string> {
  const ownFile = await files.find('chat_template.jinja');
  const source = ownFile ? readText(ownFile) : chatTemplate;
  if (!source) {
    throw new InputError(
      `--chat: ${files.subject} has no chat template; remove the flag, and write the prompt out`,
    );
  }
  const { Template } = await import('@huggingface/jinja');
  // Templates ask `tools is not none`, which is true of a name that was never given.
  const context = { ...named, tools: null, documents: null, add_generation_prompt: true };
  return (content) => {
    try {
      return new Template(source).render({ ...context, messages: [{ role: 'user', content }] });
    } catch (error) {
      throw new InputError(
        `--chat: the template of ${files.subject} failed (${(error as Error).message}); ` +
          'remove the flag, and write the prompt out',
      );
    }
  };
}
