import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { findYosys } from '../../src/analysis/synth/yosys.js';
import { ToolError } from '../../src/support/errors.js';
import { writeFiles } from '../../src/support/files/writing.js';
import { scratchFolder } from '../support/checkpoint-runs.js';

it('prefers a native Yosys', async () => {
  expect(await findYosys()).toMatchObject({ bundled: false });
});

it('reads, writes and fails through the WebAssembly Yosys when there is no other', async () => {
  vi.stubEnv('PATH', '');
  const yosys = await findYosys();
  const folder = scratchFolder();
  const source = 'module m(input [7:0] a, b, output [15:0] p); assign p = a * b; endmodule';
  writeFiles(folder, new Map([['rtl/m.sv', source]]));
  await yosys.run('read_verilog -sv rtl/m.sv; tee -o stat.txt stat', folder);
  expect(yosys.bundled).toBe(true);
  expect(fs.readFileSync(join(folder, 'stat.txt'), 'utf8')).toContain('$mul');

  const failure = yosys.run('read_verilog rtl/none.sv', folder);
  await expect(failure).rejects.toThrow(ToolError);
  await expect(failure).rejects.toThrow(/ERROR: .*none\.sv/);
});
