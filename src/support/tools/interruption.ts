/**
 * Ctrl-C, and its kin. Signals are caught only while there is something to clear up, since a
 * handler cannot run while the model computes, and the process would seem to ignore them. Unlike
 * signal-exit, this also clears up in a program that has a handler of its own.
 */
import { setImmediate } from 'node:timers/promises';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const cleanUps = new Set<() => void>();

function listen(change: 'prependListener' | 'off'): void {
  const events: NodeJS.EventEmitter = process;
  for (const signal of SIGNALS) events[change](signal, interrupt);
  events[change]('exit', cleanUpAll);
}

/** The latest goes first, so that a tool ends before its folder is removed. */
function cleanUpAll(): void {
  for (const cleanUp of [...cleanUps].reverse()) cleanUp();
  cleanUps.clear();
  listen('off');
}

function interrupt(signal: NodeJS.Signals): void {
  cleanUpAll();
  // A program that embeds us and has its own handler decides for itself whether to exit.
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
}

/**
 * Runs `work`, and calls `cleanUp` if the process ends meanwhile. A signal never breaks into
 * synchronous work: it takes effect afterwards.
 */
export async function ifInterrupted<T>(
  cleanUp: () => void,
  work: () => T | Promise<T>,
): Promise<T> {
  let working = true;
  const entry = (): void => {
    if (working) cleanUp();
  };
  if (cleanUps.size === 0) listen('prependListener');
  cleanUps.add(entry);
  try {
    return await work();
  } finally {
    working = false;
    // A whole turn of the event loop delivers any signal that is waiting, which would be lost.
    await setImmediate();
    await setImmediate();
    cleanUps.delete(entry);
    if (cleanUps.size === 0) listen('off');
  }
}

/** Ctrl-C waits until these synchronous writes are done, so it leaves nothing half written. */
export const uninterrupted = <T>(write: () => T): Promise<T> => ifInterrupted(() => {}, write);
