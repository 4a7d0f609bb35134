import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { Project } from '../vendor/project.js';

async function cellModels(): Promise<string> {
  const { stdout } = await execa`sh -c ${'command -v yosys'}`;
  return join(dirname(fs.realpathSync(stdout)), '../share/yosys/xilinx/cells_sim.v');
}

/**
 * Yosys has models of the 7-series LUTs, carry chains, LUT RAMs and DSPs, but none of a block RAM,
 * so the buffers become LUT RAM.
 */
function synthesis(sources: readonly string[], probes: readonly string[]): string {
  return [
    `read_verilog -sv -noautowire ${sources.join(' ')}`,
    'hierarchy -top demo_top',
    'setattr -unset ram_style m:*',
    `setattr -set keep 1 ${probes.map((name) => `w:${name}`).join(' ')}`,
    'synth_xilinx -family xc7 -nobram -noiopad -noclkbuf -top demo_top',
    // As on the chip, where whatever has no initial value starts as zero.
    'setundef -zero -params',
    'select -assert-min 1 t:DSP48E1',
    'write_verilog -noattr netlist.v',
  ].join('; ');
}

/** Icarus takes too long to elaborate 40,000 cells, and g++ to optimise them. */
const UNOPTIMISED = 'OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0';

it("Yosys's netlist of a block passes the bench of the RTL", async () => {
  const project = await Project.of(
    {
      model: { kind: 'block', heads: 2, dim: 6, ffn: 7, tokens: 4, activation: 'gelu' },
      hardware: { rows: 4, cols: 4, tokenTile: 4, busBits: 64, memory: { latency: 4 } },
    },
    { weights: true },
  );
  const cwd = project.folder;
  const sources = project.read('rtl/files.f').trim().split('\n');
  // The bench's trace and watchdog look at a few signals inside the design.
  const probes = project.read('tb/rtl/demo_tb.sv').matchAll(/dut(?:\.\w+)*\.(\w+)/g);
  const script = synthesis(
    sources,
    Array.from(probes, ([, name]) => name),
  );
  await execa({ cwd })`yosys -q -p ${script}`;
  expect(project.read('netlist.v')).not.toMatch(/^\s*always/m);

  // Of the RTL, only the package and the types stay, for the bench.
  const [constants, types, ...modules] = sources;
  for (const path of modules) fs.rmSync(join(cwd, path));
  fs.writeFileSync(
    join(cwd, 'rtl/files.f'),
    `${constants}\n${types}\nnetlist.v\n${await cellModels()}\n`,
  );
  const output = await project.make('sim-verilator STALL=20', { env: { OPTIMISE: UNOPTIMISED } });
  expect(output).toMatch(/RESULT passed=1 compared=[1-9]\d+ mismatches=0/);
});
