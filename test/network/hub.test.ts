import { readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { generate } from '../../src/index.js';
import { load, open, refusal, scratchFolder } from '../support/checkpoint-runs.js';
import { attnforgeJson, specFile } from '../support/cli.js';
import { COMMIT, type Faults, mockHub, model, run, WEIGHTS } from '../support/mock-hub.js';

test('the shape downloads only config.json', async () => {
  const { requests } = await mockHub();
  await open(model);
  expect(requests).toEqual([
    'HEAD /owner/tiny/resolve/main/config.json',
    `GET /owner/tiny/resolve/${COMMIT}/config.json`,
  ]);
});

test("fills the cache in Python's layout, and then asks for nothing", async () => {
  const { folder, cache, sha256, requests } = await mockHub();
  expect(await run(model)).toEqual(await run({ checkpoint: folder }));
  expect(readFileSync(join(cache, 'refs/main'), 'utf8')).toBe(COMMIT);
  expect(readlinkSync(join(cache, 'snapshots', COMMIT, WEIGHTS))).toBe(`../../blobs/${sha256}`);
  requests.length = 0;
  await run(model);
  expect(requests).toEqual([]);
});

test('with no network, cached files serve and the others are named', async () => {
  const { stop } = await mockHub();
  await load(model);
  stop();
  await load(model);
  expect(await refusal(() => run(model))).toMatch(
    /is not in the cache, and the connection to .* failed/,
  );
});

test('HF_HUB_OFFLINE makes no request', async () => {
  const { requests } = await mockHub();
  vi.stubEnv('HF_HUB_OFFLINE', '1');
  expect(await refusal(() => open(model))).toMatch(
    /config.json is not in .* HF_HUB_OFFLINE is set/,
  );
  expect(requests).toEqual([]);
});

test('HF_HUB_CACHE moves the cache, and a revision gets a ref of its own', async () => {
  const { requests } = await mockHub();
  const elsewhere = scratchFolder();
  vi.stubEnv('HF_HUB_CACHE', elsewhere);
  await open({ ...model, revision: 'refs/pr/1' });
  expect(requests[0]).toBe('HEAD /owner/tiny/resolve/refs%2Fpr%2F1/config.json');
  expect(readFileSync(join(elsewhere, 'models--owner--tiny/refs/refs/pr/1'), 'utf8')).toBe(COMMIT);
});

test.each([
  ['', 'from_file'],
  ['from_variable', 'from_variable'],
])('with HF_TOKEN "%s", %s goes to the hub and not to its storage', async (variable, sent) => {
  const { home, tokens } = await mockHub();
  writeFileSync(join(home, 'token'), 'from_file\n');
  vi.stubEnv('HF_TOKEN', variable);
  await load({ checkpoint: 'old/tiny' });
  expect(tokens).toEqual({ hub: new Set([`Bearer ${sent}`]), storage: new Set([undefined]) });
});

test.each<[string, Faults['sendWeights']]>([
  ['damaged', (response, bytes) => response.end(bytes.subarray(1))],
  ['cut off', (response, bytes) => response.write(bytes, () => response.destroy())],
  ['forbidden', (response) => response.writeHead(403).end()],
])('a download that is %s leaves nothing in the cache', async (_, sendWeights) => {
  const { cache } = await mockHub({ sendWeights });
  expect(await refusal(() => load(model))).toContain(
    `download of ${WEIGHTS} was cut off or damaged`,
  );
  expect(readdirSync(join(cache, 'blobs'))).toHaveLength(1);
  expect(readdirSync(join(cache, 'snapshots', COMMIT))).toEqual(['config.json']);
});

test.each([
  [401, { 'x-error-code': 'GatedRepo' }, /is gated; ask for access at .* and set HF_TOKEN/],
  [401, { 'x-error-code': 'RepoNotFound' }, /is not a folder, and .* does not offer it \(HTTP 401/],
  [404, {}, /does not offer it \(HTTP 404/],
  [404, { 'x-error-code': 'RevisionNotFound' }, /model.revision: owner\/tiny has no revision main/],
  [503, {}, /answers 503/],
  [302, { location: '/again' }, /redirects without end/],
  [200, { 'x-repo-commit': COMMIT, etag: '"../x"' }, /does not answer as a hub does/],
])('explains a %i with %j', async (status, headers, problem) => {
  await mockHub({ answer: (response) => response.writeHead(status, headers).end() });
  expect(await refusal(() => open(model))).toMatch(problem);
});

test('a small file that is cut off is not kept, though the reply ends cleanly', async () => {
  const cutOff = (response: ServerResponse, method?: string): void => {
    response.writeHead(200, { etag: 'abc', ...(method === 'HEAD' && { 'content-length': 900 }) });
    response.end('[UNK]\n[CLS]\n[SEP]\n');
  };
  const { cache } = await mockHub({ answerFor: { 'vocab.txt': cutOff } });
  expect(await refusal(() => run(model))).toContain('18 of its 900 bytes came');
  expect(readdirSync(join(cache, 'blobs'))).not.toContain('abc');
});

test('a file is not taken to be absent because the hub fails during a download', async () => {
  const busy = (response: ServerResponse): unknown => response.writeHead(429).end();
  await mockHub({ answerFor: { 'tokenizer_config.json': busy } });
  expect(await refusal(() => run(model))).toMatch(/tokenizer_config.json is not in .* answers 429/);
});

test('a project is not written without its tokenizer because the hub fails', async () => {
  const busy = (response: ServerResponse): unknown => response.writeHead(429).end();
  await mockHub({ answerFor: { 'vocab.txt': busy } });
  expect(await refusal(() => generate({ model }, { out: scratchFolder() }))).toContain('429');
});

test("a proxy's page is not kept as a file", async () => {
  const page = (response: ServerResponse): void => {
    response.removeHeader('x-repo-commit');
    response.writeHead(200, { etag: 'page' }).end('<html>Log in</html>');
  };
  const { cache } = await mockHub({ answerFor: { [WEIGHTS]: page } });
  expect(await refusal(() => load(model))).toContain('does not answer as a hub does');
  expect(readdirSync(join(cache, 'blobs'))).not.toContain('page');
});

test('a mirror that serves a Git LFS pointer is named', async () => {
  const pointer = (response: ServerResponse): unknown =>
    response.writeHead(200, { etag: 'abc' }).end('version https://git-lfs.github.com/spec/v1\n');
  await mockHub({ answerFor: { [WEIGHTS]: pointer } });
  expect(await refusal(() => load(model))).toContain(`${WEIGHTS} is a Git LFS pointer`);
});

test('a model that has only a pickle is refused without asking for it', async () => {
  const { folder, requests } = await mockHub({
    answerFor: {
      [WEIGHTS]: (response) => response.writeHead(404, { 'x-error-code': 'EntryNotFound' }).end(),
    },
  });
  writeFileSync(join(folder, 'pytorch_model.bin'), 'pickle');
  expect(await refusal(() => load(model))).toMatch(/has no model.safetensors; .* pickle/);
  expect(requests.join()).not.toContain('pytorch_model.bin');
});

test('a blob that was deleted is fetched again', async () => {
  const { cache, sha256 } = await mockHub();
  const before = await run(model);
  rmSync(join(cache, 'blobs', sha256));
  expect(await run(model)).toEqual(before);
});

test('a cache that cannot record an absent file still serves', async () => {
  const { cache, folder } = await mockHub();
  await open(model);
  writeFileSync(join(cache, '.no_exist'), 'not a folder');
  expect(await run(model)).toEqual(await run({ checkpoint: folder }));
});

test('two commands that download at once both succeed, and leave a clean cache', async () => {
  // Neither gets the second half of the weights until both have had the first.
  const waiting: (() => void)[] = [];
  const { folder, cache, sha256 } = await mockHub({
    sendWeights(response, bytes) {
      response.write(bytes.subarray(0, 9999));
      waiting.push(() => response.end(bytes.subarray(9999)));
      if (waiting.length === 2) for (const finish of waiting) finish();
    },
  });
  const words = ['run', specFile({ model }), '--on', 'reference', '--text', 'a cat'];
  const runs = await Promise.all([attnforgeJson(words), attnforgeJson(words)]);
  expect(runs).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
  expect(readFileSync(join(cache, 'blobs', sha256))).toEqual(readFileSync(join(folder, WEIGHTS)));
  expect(readdirSync(cache, { recursive: true }).join()).not.toContain('incomplete');
});
