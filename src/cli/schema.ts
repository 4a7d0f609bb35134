import { defineCommand } from './command.js';

export const schemaCommand = defineCommand({
  usage: 'schema',
  summary: "Print the spec's JSON Schema, for editors",
  examples: [['schema > attnforge.schema.json', 'Save it beside a spec']],
  flags: (parser) =>
    parser.epilogue(
      'Then start a YAML spec with\n  # yaml-language-server: $schema=attnforge.schema.json\n' +
        'or give a JSON spec the key\n  "$schema": "attnforge.schema.json"',
    ),

  async run() {
    const json = (await import('../frontend/spec/json-schema.js')).specJsonSchema();
    return { json, lines: [JSON.stringify(json, null, 2)] };
  },
});
