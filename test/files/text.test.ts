import { expect, test } from 'vitest';
import { loadSpec } from '../../src/frontend/spec/spec.js';
import { run } from '../../src/index.js';
import { readText, readUserText } from '../../src/support/files/text.js';
import { refusal, scratchFile, tiny } from '../support/checkpoint-runs.js';
import { attnforge, specFile } from '../support/cli.js';

const text = 'café “x” \ufffd\n2\n';
const utf16 = (source: string): Buffer => Buffer.from(source, 'utf16le');
const bytes = (source: string): Buffer => Buffer.from(source, 'latin1');

test.each([
  ['UTF-8', text],
  ['UTF-8 with a mark and CRLF', `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['carriage returns alone', text.replaceAll('\n', '\r')],
  ['UTF-16', utf16(`\ufeff${text}`)],
  ['big-endian UTF-16', utf16(`\ufeff${text}`).swap16()],
])('reads %s', (_, contents) => {
  expect(readText(scratchFile('t.txt', contents))).toBe(text);
  expect(readUserText(scratchFile('t.txt', contents))).toBe(text);
});

test.each([
  ['windows-1252', bytes('caf\xe9 \x93x\x94'), 'café “x”'],
  ['windows-1250', bytes('\xa3\xf3d\x9f'), 'Łódź'],
  ['windows-1251', bytes('\xcf\xf0\xe8\xe2\xe5\xf2'), 'Привет'],
  ['GBK', bytes('\xd7\xa2\xd2\xe2'), '注意'],
  ['shift_jis', bytes('\x94\x4c'), '猫'],
  ['utf-16le', utf16('a猫'), 'a猫'],
])('text in %s is refused until that is named', async (encoding, contents, meant) => {
  const path = scratchFile('t.txt', contents);
  expect(await refusal(() => readUserText(path))).toContain('--encoding');
  expect(await refusal(() => readText(path))).toContain('save it as UTF-8');
  expect(readUserText(path, encoding)).toBe(meant);
});

test.each([
  ['UTF-32', new Uint8Array(Uint32Array.of(0xfeff, 0x61).buffer), undefined],
  ['UTF-8 with a stray zero', 'the cat\0sat.', undefined],
  ['UTF-8 that is cut inside a character', Buffer.from('café é').subarray(0, -1), undefined],
  ['half a UTF-16 character', utf16('\ufeffab').subarray(0, 5), undefined],
  ['what the named encoding cannot hold', bytes('caf\xe9 '), 'shift_jis'],
])('refuses %s', async (_, contents, encoding) => {
  const path = scratchFile('t.txt', contents);
  expect(await refusal(() => readUserText(path, encoding))).toContain('is not text in');
});

test('the command and the library take an encoding, for text files only', async () => {
  const spec = specFile({ model: { checkpoint: tiny('bert') } });
  const textFile = scratchFile('t.txt', bytes('the c\xe2t\n'));
  const encoding = 'windows-1250';
  const { tensors } = await run(spec, { text: 'the cât' });
  expect((await run(spec, { textFile, encoding })).tensors).toEqual(tensors);
  const pair = await run(spec, { text: 'a', textPairFile: textFile, encoding });
  expect(pair.tensors).toEqual((await run(spec, { text: 'a', textPair: 'the cât' })).tensors);
  expect(await refusal(() => run(spec, { text: 'a', encoding }))).toContain('--encoding applies');
  expect(await refusal(() => run(spec, { textFile, encoding: 'ansi' }))).toContain('is not known');
  const words = ['run', spec, '--text-file', textFile, '--encoding', encoding];
  expect(await attnforge(words)).toMatchObject({ exitCode: 0 });
});

const SPEC = 'model: { checkpoint: /größe }\n';
const COMMENT = `# ${'注意力'.repeat(50)}\n`;

test.each([
  ['UTF-16 with no mark', utf16(COMMENT + SPEC)],
  ['big-endian UTF-16 with no mark', utf16(COMMENT + SPEC).swap16()],
  ['UTF-16 with half a character in a comment', utf16(`\ufeff# \ud83d\n${SPEC}`)],
  ['UTF-8 with a comment in a code page', Buffer.concat([bytes('# \xf6\n'), Buffer.from(SPEC)])],
])('a spec opens in %s', (_, contents) => {
  expect(loadSpec(scratchFile('spec.yaml', contents)).model).toMatchObject({
    checkpoint: '/größe',
  });
});

test.each([
  ['a value', SPEC],
  ['a quoted value', 'model: { checkpoint: "# \xf6" }\n'],
  ['the indentation', '\xa0\xa0model: {\n'],
])('a stray byte in %s of a spec is refused', async (_, line) => {
  const path = scratchFile('spec.yaml', bytes(`# \xf6\n${line}`));
  expect(await refusal(() => loadSpec(path))).toContain('at line 2, has a byte that is not UTF-8');
});
