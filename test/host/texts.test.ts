import { describe, expect, test } from 'vitest';
import { estimate, generate, type RunOptions, run } from '../../src/index.js';
import {
  editJson,
  expectClose,
  refusal,
  scratchFile,
  scratchFolder,
  tiny,
} from '../support/checkpoint-runs.js';
import { attnforge, specFile } from '../support/cli.js';
import { byteDecoder } from '../support/decoders.js';
import { recordedText, writeFiles } from '../support/text.js';

async function onReference(model: object, options: RunOptions) {
  const warnings: string[] = [];
  const onProgress = (line: string) => warnings.push(line);
  const result = await run({ model } as never, { on: 'reference', onProgress, ...options });
  return { ...result, warnings };
}

describe("sentence_embedding is sentence-transformers'", () => {
  const { texts, cases } = recordedText('sentences');

  test.each<{ name: string; files: Record<string, unknown>; shape: number[]; data: number[] }>(
    cases,
  )('with $name', async ({ files, shape, data }) => {
    const checkpoint = writeFiles(tiny('bert'), files);
    const { tensors } = await onReference({ checkpoint }, { text: texts });
    expectClose(tensors.sentence_embedding, { shape, data: Float32Array.from(data) });
  });
});

describe('pairs', () => {
  const { pairs, cases } = recordedText('scores');
  const [text, textPair] = [0, 1].map((side) => pairs.map((pair: string[]) => pair[side]));

  function classifier(labels: number, problem_type?: string): string {
    const checkpoint = tiny('bert', { head: 'classify', labels });
    editJson(checkpoint, 'config.json', { problem_type });
    return checkpoint;
  }

  test.each<{ labels: number; problem: string; best: { label: number; score: number }[] }>(cases)(
    "get the pipeline's scores with $labels labels and the problem $problem",
    async ({ labels, problem, best }) => {
      const checkpoint = classifier(labels, problem);
      expect((await onReference({ checkpoint }, { text, textPair })).predictions).toEqual(
        best.map(({ label, score }) => ({
          label: `class ${label}`,
          probability: expect.closeTo(score, 5),
        })),
      );
    },
  );

  test('come from the command, in flags or in files', async () => {
    const spec = specFile({ model: { checkpoint: classifier(1) } });
    const { stdout, stderr } = await attnforge([
      ...['run', spec, '--on', 'reference'],
      ...['--text-file', scratchFile('queries.txt', `${text.join('\r\n')}\r\n`)],
      ...textPair.flatMap((second: string) => ['--text-pair', second]),
    ]);
    const printed = [...stdout.matchAll(/^class 0 \((.*)\)$/gm)].map(([, score]) => Number(score));
    expect(printed).toEqual(
      cases[0].best.map(({ score }: { score: number }) => expect.closeTo(score, 5)),
    );
    expect(stderr).toMatch(/^Warning: Cut 1 pair to the model's positions, 34: pair 2 has/);
  });

  test.each<[() => RunOptions, string]>([
    [() => ({ text: 'a', textPair: ['b', 'c'] }), '--text has 1 text, but --text-pair has 2'],
    [() => ({ textPair: 'b' }), '--text-pair applies to --text'],
    [() => ({ text: 'a', textPair: 'b', chat: true }), '--text-pair and --chat were both given'],
    [
      () => ({
        textFile: scratchFile('first.txt', 'a\n\nb\nc'),
        textPairFile: scratchFile('second.txt', 'a\nb\n\nc'),
      }),
      'Line 2 is empty in only one of',
    ],
  ])('are refused when they do not match: %#', async (options, problem) => {
    const checkpoint = classifier(1);
    expect(await refusal(() => onReference({ checkpoint }, options()))).toContain(problem);
  });
});

describe('with no tokens in the spec', () => {
  const words = (count: number) => 'cat '.repeat(count - 2);
  const longBert = () => tiny('bert', { tokens: 198 });
  const zeros = (...shape: number[]) => ({
    shape,
    data: new Float32Array(shape.reduce((a, b) => a * b)),
  });

  test('run takes a text whole, on the model too, up to the limit of the checkpoint', async () => {
    const checkpoint = longBert();
    const options = { text: words(150), on: 'model' } as const;
    const grown = await onReference({ checkpoint }, options);
    expect(grown).toEqual(await onReference({ checkpoint, tokens: 150 }, options));
    expect(grown.tensors.last_hidden_state.shape).toEqual([1, 150, 24]);

    const cut = await onReference({ checkpoint }, { text: words(250) });
    expect(cut.tensors.last_hidden_state.shape).toEqual([1, 200, 24]);
    expect(cut.warnings).toEqual([
      "Warning: Cut 1 text to the model's positions, 200: text 1 has 250",
    ]);
  });

  test('run makes room for new tokens, and never cuts a prompt', async () => {
    const model = { checkpoint: byteDecoder({ max_position_embeddings: 140 }) };
    const following = (length: number) =>
      onReference(model, { text: 'a'.repeat(length), newTokens: 9 });
    expect((await following(125)).tensors.sequences.shape).toEqual([1, 135]);
    expect(await refusal(() => following(135))).toContain('takes, 140; ask for at most 4');
    expect(await refusal(() => following(150))).toContain('this model takes at most 140');
  });

  test("run sizes itself to tensors, a core's keys too", async () => {
    const attention = { kind: 'attention', heads: 1, dim: 2 };
    const input = { hidden_states: zeros(130, 2) };
    expect((await onReference(attention, { input })).tensors.output.shape).toEqual([1, 130, 2]);

    const core = { kind: 'core', heads: 1, headDim: 2 };
    const qkv = { input: { q: zeros(1, 3, 2), k: zeros(1, 140, 2), v: zeros(1, 140, 2) } };
    expect((await onReference(core, qkv)).tensors.output.shape).toEqual([1, 1, 3, 2]);
    expect(await refusal(() => onReference({ ...core, keys: 9 }, qkv))).toContain(
      'model.keys is 9',
    );
  });

  test('estimate sizes itself to a text or to lengths', async () => {
    const checkpoint = longBert();
    const stated = await estimate({ model: { checkpoint, tokens: 150 } });
    expect(await estimate({ model: { checkpoint } }, { lengths: [150] })).toEqual(stated);
    expect(await estimate({ model: { checkpoint } }, { text: words(150) })).toEqual(stated);
  });

  test('generate keeps its default, and refuses a longer text', async () => {
    const options = { out: scratchFolder(), text: words(150) };
    expect(await refusal(() => generate({ model: { checkpoint: longBert() } }, options))).toContain(
      'Text 1 has 150 tokens, but model.tokens is 128; shorten it, or raise model.tokens to 150',
    );
  });
});
