/** Writes spec files: a new one with comments, or new hardware into the user's own. */
import fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Document, isMap, isScalar, parse } from 'yaml';
import { InputError } from '../../support/errors.js';
import { readLooseText, STRAY } from '../../support/files/text.js';
import { writeAtomically } from '../../support/files/writing.js';
import { LIMITS } from '../../support/limits.js';
import { meaningOf } from './meanings.js';
import { readSpecDocument } from './spec.js';
import type { SpecInput } from './spec-input.js';

const UNWRAPPED = { lineWidth: 0 };

const HEADING = ` An attnforge spec. Try: attnforge estimate, explore, verify or generate, with this file's name.
 For completion in an editor, see: attnforge schema --help`;

const isJsonName = (path: string): boolean => /\.json$/i.test(path);

const jsonText = (value: unknown, indent = '  '): string =>
  `${JSON.stringify(value, null, indent)}\n`;

function comment(node: unknown, path: readonly string[]): void {
  for (const { key, value } of isMap(node) ? node.items : []) {
    if (!isScalar(key)) continue;
    const keyPath = [...path, String(key.value)];
    key.commentBefore = ` ${meaningOf(keyPath)}`;
    key.spaceBefore = path.length === 0 && isMap(value);
    comment(value, keyPath);
  }
}

/** YAML with a comment on each key; or JSON, which has none, if the path asks for it. */
export function specText(spec: SpecInput, path: string): string {
  if (isJsonName(path)) return jsonText(spec);
  const document = new Document(spec);
  document.commentBefore = HEADING;
  comment(document.contents, []);
  return document.toString(UNWRAPPED);
}

function isJson(source: string): boolean {
  try {
    return Boolean(JSON.parse(source));
  } catch {
    return false;
  }
}

/** Sets these keys of `hardware`, and keeps the file's other keys and its comments. */
export function setHardware(path: string, keys: NonNullable<SpecInput['hardware']>): void {
  const refusal = (cause: string): InputError =>
    new InputError(`${path} ${cause}; put these under hardware by hand: ${JSON.stringify(keys)}`);
  const source = readLooseText(path, LIMITS.specBytes);
  if (source.includes(STRAY)) throw refusal('is not Unicode, so its comments would be spoilt');
  if (isJsonName(path) && !isJson(source))
    throw refusal('is not plain JSON, so its form would be lost');

  const document = readSpecDocument(path);
  const before = document.toJS();
  const wanted = { ...before, hardware: { ...before.hardware, ...keys } };
  if (!isMap(document.get('hardware'))) document.set('hardware', document.createNode({}));
  for (const [key, value] of Object.entries(keys)) document.setIn(['hardware', key], value);
  const yaml = document.toString(UNWRAPPED);
  if (!isDeepStrictEqual(parse(yaml, { merge: true }), wanted)) {
    throw refusal("has keys that follow the hardware's through an anchor, and would change too");
  }

  const text = isJson(source) ? jsonText(wanted, /^[ \t]+/m.exec(source)?.[0]) : yaml;
  const hasReturns = fs.readFileSync(path).includes('\r');
  writeAtomically(path, hasReturns ? text.replaceAll('\n', '\r\n') : text, { isUpdate: true });
}
