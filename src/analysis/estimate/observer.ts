/** What the cycle estimate tells whoever watches it. Times are cycles from the launch's start. */
import type { Run } from './plans.js';

/** Why the arrays stand still. */
export type Wait = 'drains' | 'shortPasses' | 'commands' | 'memory';

/** Lines that one engine moves. Every engine moves as many, at the same time. */
export interface Transfer {
  readonly run: Run;
  /** Squares go to the weight loader, and operands to the vector pipeline. */
  readonly kind: 'square' | 'operands' | 'store';
  /** Bus words, counted from the image's start. */
  readonly firstWord: number;
  readonly words: number;
}

/** Waits and passes come in order, and together they cover the launch. */
export interface Observer {
  /** What follows belongs to this command of the program. */
  command(index: number): void;
  wait(cause: Wait, from: number, to: number): void;
  pass(from: number, to: number): void;
  job(from: number, to: number): void;
  transfer(transfer: Transfer, from: number, to: number): void;
  launchEnded(cycles: number): void;
}
