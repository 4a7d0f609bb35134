/** Standard error: progress, warnings and errors, as a terminal or a log should have them. */
import type { Progress } from '../support/progress.js';

type Stream = Pick<NodeJS.WriteStream, 'write' | 'isTTY' | 'columns'>;

const LOG_EVERY_MS = 10_000;
const ERASE_LINE = '\r\x1b[K';
const COLOURS = { red: 31, yellow: 33 };

export class Terminal {
  private readonly redraws: boolean;
  private readonly colours: boolean;
  private meterShown = false;
  private lastLogged = Date.now();

  constructor(
    private readonly stream: Stream,
    { NO_COLOR, TERM }: NodeJS.ProcessEnv,
  ) {
    this.redraws = stream.isTTY && TERM !== 'dumb';
    this.colours = this.redraws && !NO_COLOR;
  }

  /** A terminal shows one meter, redrawn in place. A log gets a line of it now and then. */
  readonly progress: Progress = (message, advance) => {
    if (advance && this.redraws) {
      this.stream.write(ERASE_LINE + message.slice(0, (this.stream.columns || 80) - 1));
      this.meterShown = true;
    } else if (!advance || Date.now() - this.lastLogged >= LOG_EVERY_MS) {
      this.line(message.replace(/^Warning:/, (word) => this.paint('yellow', word)));
    }
  };

  error(message: string): void {
    this.line(`${this.paint('red', 'attnforge:')} ${message}`);
  }

  /** Call this before anything else is written to the terminal. */
  eraseMeter(): void {
    if (this.meterShown) this.stream.write(ERASE_LINE);
    this.meterShown = false;
  }

  private line(text: string): void {
    this.eraseMeter();
    this.stream.write(`${text}\n`);
    this.lastLogged = Date.now();
  }

  private paint(colour: keyof typeof COLOURS, text: string): string {
    return this.colours ? `\x1b[${COLOURS[colour]}m${text}\x1b[39m` : text;
  }
}

export const terminal = new Terminal(process.stderr, process.env);
