import { z } from 'zod';

/** In tokenizer_config.json, a special token is its text or a record that has it. */
export const specialToken = z.union([
  z.string(),
  z.object({ content: z.string() }).transform(({ content }) => content),
]);
