/** The fixtures of test/fixtures/make_text.py, and tokenizers with no model behind them. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Repository } from '../../src/frontend/repository.js';
import type { Workload } from '../../src/frontend/workload.js';
import { writeAtomically } from '../../src/support/files/writing.js';
import { fixture, load, scratchFile, tiny } from './checkpoint-runs.js';

export const recordedText = (name: string) =>
  JSON.parse(readFileSync(fixture(`text/${name}.json`), 'utf8'));

/** Each value is a file's text, or else what it holds as JSON. Gives `folder` back. */
export function writeFiles(folder: string, files: Record<string, unknown>): string {
  for (const [name, value] of Object.entries(files)) {
    writeAtomically(join(folder, name), typeof value === 'string' ? value : JSON.stringify(value));
  }
  return folder;
}

/** A tiny BERT, with the tokenizer of a folder or a hub id. */
export async function withTokenizer(tokenizer: string) {
  const workload: Workload = await load({ checkpoint: tiny('bert'), tokenizer });
  return { workload, files: (workload.embedding as { tokenizerFiles: Repository }).tokenizerFiles };
}

const ENCODE = `
import json, sys
from tokenizers import Tokenizer
tokenizer = Tokenizer.from_file(sys.argv[1]).compile()
print(json.dumps([tokenizer.encode(text).ids for text in json.load(sys.stdin.buffer)]))`;

/** What a project's Python host gets from the tokenizer.json that it is given. */
export async function idsInPython(definition: string, texts: readonly string[]) {
  const path = scratchFile('tokenizer.json', definition);
  const { stdout } = await execa('python3', ['-c', ENCODE, path], { input: JSON.stringify(texts) });
  return JSON.parse(stdout);
}
