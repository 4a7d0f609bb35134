import { aligned } from '../support/listing.js';
import { cacheFolder } from '../support/tools/cache.js';
import type { ToolName } from '../support/tools/tools.js';
import { defineCommand } from './command.js';

export const doctorCommand = defineCommand({
  usage: 'doctor',
  summary: 'Say which tools are there, and how to get the rest',
  examples: [['doctor --json', 'The same, for a script']],
  flags: (parser) => parser,

  async run() {
    const { findTool, TOOLS } = await import('../support/tools/tools.js');
    const tools = await Promise.all(
      (Object.keys(TOOLS) as ToolName[]).map(async (name) => {
        const { least, neededFor, install } = TOOLS[name];
        const found = await findTool(name);
        return {
          name,
          ok: found?.recentEnough ?? false,
          version: found?.version ?? null,
          least,
          neededFor,
          install,
        };
      }),
    );
    const rows = tools.map(({ name, ok, version, least, neededFor, install }) => [
      ok ? 'ok' : version ? 'too old' : 'missing',
      name,
      version ?? '',
      ok ? `for ${neededFor}` : `${neededFor} needs ${least} or later: ${install}`,
    ]);
    return {
      json: { tools, cache: cacheFolder() },
      lines: [
        ...aligned(rows, '  '),
        'Commands that neither simulate nor route need only Node: synth has a WebAssembly Yosys.',
        `Built benches are kept in ${cacheFolder()}, which is safe to delete.`,
      ],
    };
  },
});
