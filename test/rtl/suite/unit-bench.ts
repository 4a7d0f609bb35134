/** Streams values through one pipelined module in Icarus, a set of inputs each cycle. */
import { execa } from 'execa';
import { writeFiles } from '../../../src/support/files/writing.js';
import type { Files } from '../../../src/support/templates.js';
import { inScratchFolder } from '../../../src/support/tools/cache.js';

export type Values = Readonly<Record<string, number | bigint>>;

/** One cycle's inputs, and the outputs that are due for them. Those that it leaves out may be anything. */
export type Case = readonly [inputs: Values, outputs: Values];

export interface Unit {
  readonly module: string;
  readonly parameters?: Values;
  /** Inputs that are due some cycles after the others. */
  readonly late?: Readonly<Record<string, number>>;
  /** The latency of each output. Outputs are read as signed, so a raised flag is -1. */
  readonly outputs: Readonly<Record<string, number>>;
}

/** Ports take the low bits of this. */
const INPUT_BITS = 128;

export async function streamThrough(
  rtl: Files,
  { module, parameters = {}, late = {}, outputs }: Unit,
  inputs: readonly Values[],
): Promise<Record<string, string>[]> {
  const ports = Object.keys(inputs[0]);
  const cycles = inputs.length + Math.max(...Object.values(outputs));
  const inputAt = (port: string, cycle: number) =>
    BigInt((inputs[cycle - (late[port] ?? 0)] ?? inputs[0])[port]);
  const stimulus = Array.from({ length: cycles }, (_, cycle) =>
    ports.map((port) => BigInt.asUintN(INPUT_BITS, inputAt(port, cycle)).toString(16)).join(' '),
  );
  const settings = Object.entries(parameters).map(([name, value]) => `.${name}(${value})`);
  const bench = `
    module unit_tb;
      logic clk_i = 1'b0;
      logic [${INPUT_BITS - 1}:0] ${ports.join(', ')};
      int file;
      attnforge_${module} ${settings.length > 0 ? `#(${settings})` : ''} dut (
        .clk_i, ${ports.map((port) => `.${port}`)}
      );
      initial begin
        file = $fopen("stimulus", "r");
        while ($fscanf(file, "${ports.map(() => '%h').join(' ')}", ${ports}) == ${ports.length}) begin
          #1 $display(${Object.keys(outputs).map((port) => `"%0d ", $signed(dut.${port})`)});
          clk_i = 1'b1;
          #1 clk_i = 1'b0;
        end
      end
    endmodule`;
  const printed = await inScratchFolder(async (cwd) => {
    writeFiles(cwd, new Map([...rtl, ['unit_tb.sv', bench], ['stimulus', stimulus.join('\n')]]));
    await execa({ cwd })`iverilog -g2012 -s unit_tb -f rtl/files.f unit_tb.sv`;
    const { stdout } = await execa({ cwd, lines: true })`vvp -n a.out`;
    return stdout.map((line) => line.split(' '));
  });
  return inputs.map((_, cycle) =>
    Object.fromEntries(
      Object.entries(outputs).map(([port, latency], column) => [
        port,
        printed[cycle + latency][column],
      ]),
    ),
  );
}
