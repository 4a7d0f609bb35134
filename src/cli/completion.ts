/** A completion script, made from the commands' own flags. It never has to start Node. */
import yargs from 'yargs';
import { render } from '../support/templates.js';
import { type Command, defineCommand } from './command.js';

/** What a parser knows of its flags and positional arguments. @types/yargs leaves this out. */
interface Declared {
  readonly key: Record<string, boolean>;
  readonly default: Record<string, unknown>;
  readonly choices: Record<string, readonly string[]>;
}

function viewOf({ usage, flags }: Command): { name: string; flags: string; choices: object[] } {
  const [name, ...positionals] = usage.match(/[\w-]+/g) as string[];
  const declared = (
    flags(yargs().version(false)) as unknown as { getOptions(): Declared }
  ).getOptions();
  const keys = Object.keys(declared.key).filter((key) => !positionals.includes(key));
  return {
    name,
    flags: [...keys, 'json']
      .map((key) => (declared.default[key] === true ? `--no-${key}` : `--${key}`))
      .join(' '),
    choices: Object.entries(declared.choices).map(([key, words]) => ({
      after: `--${key}`,
      words: words.join(' '),
    })),
  };
}

export const completionCommand = (commands: () => readonly Command[]): Command =>
  defineCommand({
    usage: 'completion',
    summary: 'Print a completion script for bash or zsh',
    examples: [['completion > ~/.attnforge.sh', 'Then source that file in ~/.bashrc or ~/.zshrc']],
    flags: (parser) => parser,

    async run() {
      const views = commands().map(viewOf);
      const names = views.map(({ name }) => name).join(' ');
      const script = render('templates/shell/completion.sh.hbs', { names, commands: views });
      return { json: { script }, lines: [script.trimEnd()] };
    },
  });
