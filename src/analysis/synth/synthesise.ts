/** Open synthesis with Yosys, and on an ECP5, place and route with nextpnr. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rtlSources, topModule } from '../../emit/rtl/sources.js';
import { writeFiles } from '../../support/files/writing.js';
import type { Progress } from '../../support/progress.js';
import { inScratchFolder } from '../../support/tools/cache.js';
import { requireTool, runTool } from '../../support/tools/tools.js';
import { type Resources, shortages } from '../../target/area/resources.js';
import type { Design } from '../../target/design/design.js';
import { type CellCounts, countResources, parseCells } from './cells.js';
import { ecp5Flags } from './ecp5.js';
import { harnessModule, harnessSource } from './harness.js';
import { findYosys } from './yosys.js';

export interface Synthesis {
  readonly resources: Resources;
  readonly cells: CellCounts;
  /** After routing. A design that does not fit is not routed. */
  readonly fmaxMHz?: number;
}

const NETLIST = 'netlist.json';

function flow(design: Design): string {
  const { device } = design;
  if (device?.family === 'ecp5') {
    // Its last stage only renames cells, and would take longer than all the others.
    const synth = `synth_ecp5 -abc9 -top ${harnessModule(design)} -run :check`;
    return `${synth}; blackbox =A:whitebox; write_json ${NETLIST}`;
  }
  // Each module is mapped once and not flattened, which keeps thousands of PEs to minutes.
  const family = device?.family === '7-series' ? 'xc7' : 'xcup';
  return `synth_xilinx -family ${family} -noiopad -noclkbuf -nowidelut -top ${topModule(design)}`;
}

async function route(
  command: string,
  part: readonly string[],
  clockMHz: number,
  folder: string,
): Promise<number> {
  const report = 'timing.json';
  const goal = ['--freq', `${clockMHz}`, '--timing-allow-fail', '--seed', '1'];
  // On this design, the static placer needs a third less wire than the default one.
  const placer = ['--placer', 'static'];
  await runTool(
    command,
    [...part, '--json', NETLIST, ...goal, ...placer, '--report', report],
    folder,
  );
  const clocks: Record<string, { achieved: number }> = JSON.parse(
    readFileSync(join(folder, report), 'utf8'),
  ).fmax;
  return Math.min(...Object.values(clocks).map(({ achieved }) => achieved));
}

export async function synthesise(design: Design, progress: Progress): Promise<Synthesis> {
  const part = design.device?.family === 'ecp5' ? ecp5Flags(design.device.part) : [];
  const yosys = await findYosys();
  const router = part.length > 0 ? await requireTool('nextpnr-ecp5') : undefined;
  const files = rtlSources(design);
  if (router) files.set('harness.sv', harnessSource(design));
  const sources = [...files.keys()].filter((name) => name.endsWith('.sv'));
  const script = [
    `read_verilog -sv -noautowire ${sources.join(' ')}`,
    flow(design),
    'tee -o stat.txt stat',
  ];

  return inScratchFolder(async (folder) => {
    writeFiles(folder, files);
    progress(
      `Synthesising with Yosys ${yosys.version}${yosys.bundled ? ' (WebAssembly)' : ''}; this takes minutes`,
    );
    await yosys.run(script.join('; '), folder);
    const cells = parseCells(readFileSync(join(folder, 'stat.txt'), 'utf8'));
    const resources = countResources(cells);
    if (!router || shortages(resources, design.device).length > 0) return { resources, cells };
    progress(`Placing and routing with nextpnr ${router.version}`);
    return {
      resources,
      cells,
      fmaxMHz: await route(router.command, part, design.clockMHz, folder),
    };
  });
}
