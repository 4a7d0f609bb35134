/** What a newcomer meets: init, explore, the schema, help and completion. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv } from 'ajv';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { COMMANDS } from '../../src/cli/commands.js';
import { specJsonSchema } from '../../src/frontend/spec/json-schema.js';
import { loadSpec } from '../../src/frontend/spec/spec.js';
import { setHardware } from '../../src/frontend/spec/spec-file.js';
import { estimate } from '../../src/index.js';
import { scratchFile, scratchFolder, tiny } from '../support/checkpoint-runs.js';
import { attnforge, attnforgeJson, inPackage } from '../support/cli.js';

const MODEL = 'model: { kind: attention, heads: 2, dim: 32, tokens: 16 }\n';
const read = (path: string) => fs.readFileSync(path, 'utf8');

describe('init', () => {
  it('writes a commented spec, and never over another unless forced', async () => {
    const out = scratchFile('spec.yaml', 'mine');
    expect(await attnforgeJson(['init', '--out', out])).toMatchObject({ exitCode: 2 });
    expect(read(out)).toBe('mine');
    const { spec } = await attnforgeJson(['init', '--out', out, '--force']);
    expect(parse(read(out))).toEqual(spec);
    expect(read(out)).toContain('  # Tokens held on chip at once\n  tokenTile: ');
    expect(loadSpec(out).model.kind).toBe('attention');
  });

  it.each(['a.yaml', 'a.json'])('fits a device, and keeps any name text, in %s', async (name) => {
    const folder = scratchFolder();
    const checkpoint = join(folder, '3: "x" #y name: z');
    fs.renameSync(tiny('bert'), checkpoint);
    const out = join(folder, 'specs', name);
    const { spec } = await attnforgeJson(['init', checkpoint, '--device', 'PYNQ-Z2', '--out', out]);
    expect(spec.model.checkpoint).toMatch(/^\.\.\/3/);
    expect(loadSpec(out)).toMatchObject({ name: 'net_3_x_y_name_z', model: { checkpoint } });
    expect(await estimate(out)).toMatchObject({ fits: true });
    expect(read(out).startsWith('{')).toBe(name === 'a.json');
  });
});

describe('explore --write', () => {
  it('writes the first design, which gives the cycles that it promised', async () => {
    const path = scratchFile('spec.yaml', `# Mine\n${MODEL}hardware:\n  pack: true # why\n`);
    const words = ['explore', path, '--device', 'pynq-z2', '--budget', '80', '--write'];
    const { candidates } = await attnforgeJson(words);
    const [{ hardware, cycles, resources }] = candidates;
    expect(parse(read(path)).hardware).toEqual({ ...hardware, device: 'pynq-z2' });
    expect(read(path)).toMatch(/^# Mine\n.*pack: false # why\n/s);
    expect(await estimate(path)).toMatchObject({ cycles, resources, fits: true });
    expect(resources.dsp).toBeLessThanOrEqual(0.8 * 220);
  });

  it.each([
    [MODEL, `${MODEL}hardware:\n  rows: 8\n`],
    [`${MODEL}hardware:\n`, `${MODEL}hardware:\n  rows: 8\n`],
    ['hardware: { rows: 4, cols: 4 }\r\n', 'hardware: { rows: 8, cols: 4 }\r\n'],
    ['{\n\t"name": "a"\n}\n', '{\n\t"name": "a",\n\t"hardware": {\n\t\t"rows": 8\n\t}\n}\n'],
  ])('keeps the form of %j', (before, after) => {
    const path = scratchFile('spec', before);
    setHardware(path, { rows: 8 });
    expect(read(path)).toBe(after);
  });

  it.each([
    ['a.yaml', 'hardware: { engines: &n 2 }\nmodel: { heads: *n }\n', /anchor/],
    ['a.yaml', '# \xd7\xa2\xd2\xe2\nname: a\n', /not Unicode/],
    ['a.json', '{\n  // Mine\n  "name": "a"\n}\n', /not plain JSON/],
  ])('leaves alone a %s that it would spoil: %j', (name, text, cause) => {
    const path = scratchFile(name, Buffer.from(text, 'latin1'));
    expect(() => setHardware(path, { engines: 3 })).toThrow(cause);
    expect(fs.readFileSync(path, 'latin1')).toBe(text);
  });
});

describe('the JSON Schema', () => {
  const isValid = new Ajv().compile(specJsonSchema());
  const model = { kind: 'attention', heads: 2, dim: 8 };

  it('accepts every example, and a described device', () => {
    const examples = fs.readdirSync(inPackage('examples')).filter((name) => /\.yaml$/.test(name));
    const specs = examples.map((name) => parse(read(inPackage(`examples/${name}`))));
    const device = { part: 'xc7a35t', lut: 20800, dsp: 90, bram: 50 };
    expect(specs.length).toBeGreaterThan(10);
    expect(
      [...specs, { $schema: 'a', model, hardware: { device } }].filter((spec) => !isValid(spec)),
    ).toEqual([]);
  });

  it.each([
    {},
    { model: { heads: 2, dim: 8 } },
    { model: { kind: 'attention', heads: 2 } },
    { model: { ...model, ffn: 8 } },
    { model, hardware: { rows: 12 } },
    { model, hardware: { device: 'u281' } },
  ])('refuses %j', (spec) => expect(isValid(spec)).toBe(false));
});

describe('help', () => {
  it('has examples for every command, which name only its flags', async () => {
    const { script } = await attnforgeJson(['completion']);
    for (const { usage, examples = [] } of COMMANDS) {
      const [name] = usage.split(' ');
      const flags = new RegExp(` ${name}\\) offers='(.*)'`).exec(script)?.[1].split(' ');
      expect(examples, name).not.toEqual([]);
      for (const [words] of examples) {
        expect(words.split(' ')[0]).toBe(name);
        expect(flags).toEqual(expect.arrayContaining(words.match(/--[\w-]+/g) ?? []));
      }
    }
    const { stdout } = await attnforge(['explore', '--help']);
    expect(stdout).toContain('\n  attnforge explore bert.yaml --device kv260\n');
  });

  it('completes commands, flags and their choices in bash', async () => {
    const script = scratchFile('completion.sh', (await attnforge(['completion'])).stdout);
    const offers = async (line: string) => {
      const ask = `. ./completion.sh; COMP_WORDS=(attnforge ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))`;
      const program = `${ask}; _attnforge; echo "\${COMPREPLY[*]}"`;
      return (await execa('bash', ['-c', program], { cwd: dirname(script) })).stdout;
    };
    expect(await offers('ex')).toBe('explore');
    expect(await offers('generate a.yaml --no')).toBe('--no-weights');
    expect(await offers('init --device zcu')).toBe('zcu102 zcu104');
    expect(await offers('verify a')).toBe('');
  });
});
