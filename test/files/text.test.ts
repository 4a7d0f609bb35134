import { expect, test } from 'vitest';
import { readText } from '../../src/support/files/text.js';
import { refusal, scratchFile } from '../support/checkpoint-runs.js';

const text = 'café “x”\n2\n';
const utf16 = (source: string): Buffer => Buffer.from(source, 'utf16le');

test.each([
  ['UTF-8', text],
  ['UTF-8 with a mark and CRLF', `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['carriage returns alone', text.replaceAll('\n', '\r')],
  ['UTF-16', utf16(`\ufeff${text}`)],
  ['big-endian UTF-16', utf16(`\ufeff${text}`).swap16()],
  ['UTF-16 with no mark', utf16(text)],
  ['big-endian UTF-16 with no mark', utf16(text).swap16()],
])('reads %s', (_, contents) => {
  expect(readText(scratchFile('t.txt', contents))).toEqual({ text, guessed: false });
});

test('falls back on Windows-1252, and says so', () => {
  const path = scratchFile('t.txt', Buffer.from('caf\xe9 \x93x\x94\n2\n', 'latin1'));
  expect(readText(path)).toEqual({ text, guessed: true });
});

test.each([
  ['UTF-32', new Uint8Array(Uint32Array.of(0xfeff, 0x61).buffer)],
  ['UTF-8 with a stray zero', 'the cat\0sat.'],
  ['UTF-8 that is cut inside a character', Buffer.from('café é').subarray(0, -1)],
  ['Windows-1251', Buffer.from('\xcf\xf0\xe8\xe2\xe5\xf2\n', 'latin1')],
  ['half a UTF-16 character', utf16('\ufeffab').subarray(0, 5)],
])('refuses %s', async (_, contents) => {
  expect(await refusal(() => readText(scratchFile('t.txt', contents)))).toContain(
    'save it as UTF-8',
  );
});
