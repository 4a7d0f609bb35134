import { expect, it } from 'vitest';
import { libraryModules } from '../../src/emit/rtl/sources.js';
import { streamThrough } from './suite/unit-bench.js';

const RESET = 16;
const modules = new Map([
  ...libraryModules('templates/rtl/cells'),
  ...libraryModules('templates/rtl/bus'),
]);
const NEEDED = ['kept_delay', 'fifo', 'stream_link'].map((name) => `attnforge_${name}.sv`);
const rtl = new Map([...modules, ['rtl/files.f', `${NEEDED.join('\n')}\n`]]);

it.each([2, 4, 6])(
  'a link of %i stages loses no word in a stall, and leaves no gap after one',
  async (Stages) => {
    const inputs = Array.from({ length: 1000 }, (_, cycle) => ({
      rst_i: Number(cycle < RESET),
      valid_i: Number(cycle >= RESET),
      data_i: cycle,
      ready_i: Number(cycle % 200 < 100 || (cycle > 600 && cycle % 3 === 0)),
    }));
    const outputs = { ready_o: 0, valid_o: 0, data_o: 0 };
    const link = { module: 'stream_link', parameters: { Width: 12, Stages }, outputs };
    const got = await streamThrough(rtl, link, inputs);
    const sent = inputs.filter(({ valid_i }, cycle) => valid_i && got[cycle].ready_o === '-1');
    const arriving = got.slice(RESET + Stages + 3);
    const taken = arriving.filter((_, cycle) => inputs[RESET + Stages + 3 + cycle].ready_i);

    expect(sent.length).toBeLessThan(700);
    expect(arriving.map(({ valid_o }) => valid_o)).not.toContain('0');
    expect(taken.map(({ data_o }) => Number(data_o))).toEqual(
      sent.slice(0, taken.length).map(({ data_i }) => data_i),
    );
  },
);
