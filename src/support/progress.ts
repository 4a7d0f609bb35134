/** News of work under way. Only the command line decides where that goes. */

/** How far a long piece of work has come. */
export interface Advance {
  /** From 0 to 1. */
  readonly share: number;
  /** At the pace so far. */
  readonly secondsLeft: number;
}

/** Takes one line. A line that comes with an `advance` replaces the last such line. */
export type Progress = (message: string, advance?: Advance) => void;

export const SATURATED =
  'Warning: this input saturates a value, so `run` and the hosts would refuse it; `accuracy` names the tensor and a remedy';

const REPORT_EVERY_MS = 1000;

export function describeDuration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`;
}

/**
 * Starts a clock, and gives a function to call with the amount done, as often as is handy. It
 * reports at most once a second, so quick work says nothing. `show` puts an amount into words.
 */
export function meter(
  progress: Progress,
  show: (done: number, total: number) => string,
): (done: number, total: number) => void {
  const started = Date.now();
  let reported = started;
  return (done, total) => {
    const now = Date.now();
    if (now - reported < REPORT_EVERY_MS || !(done > 0 && done < total)) return;
    reported = now;
    const share = done / total;
    const secondsLeft = ((now - started) / 1000) * (1 / share - 1);
    const message = `  ${show(done, total)}, about ${describeDuration(secondsLeft)} left`;
    progress(message, { share, secondsLeft });
  };
}
