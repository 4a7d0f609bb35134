/** Numbers as the page shows them. */

export const whole = (value: number): string => Math.round(value).toLocaleString('en-US');

/** Three significant figures, but never fewer than the whole part has. */
export const figure = (value: number): string =>
  Math.abs(value) >= 99.95 || value === 0 ? whole(value) : value.toPrecision(3);

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? '<0.1%' : `${Math.abs(100 * share).toFixed(1)}%`;
}

/** For a length in a style sheet, from 0 to 100. */
export const extent = (share: number): string => (100 * Math.max(0, Math.min(1, share))).toFixed(2);

/** With the largest of the units, each `step` times the last, that leaves at least 1. */
function scaled(value: number, step: number, units: readonly string[]): string {
  const power = units.findLastIndex((_, at) => at === 0 || value >= step ** at);
  return `${figure(value / step ** power)} ${units[power]}`.trimEnd();
}

export const bytes = (count: number): string =>
  count < 1024 ? `${whole(count)} B` : scaled(count / 1024, 1024, ['KB', 'MB', 'GB', 'TB']);

export const large = (count: number): string =>
  count < 1000 ? whole(count) : scaled(count, 1000, ['', 'k', 'M', 'G', 'T']);

export const duration = (milliseconds: number): string =>
  scaled(milliseconds * 1000, 1000, ['µs', 'ms', 's']);

export const operationRate = (perSecond: number): string =>
  scaled(perSecond / 1e6, 1000, ['MOPS', 'GOPS', 'TOPS']);

export const byteRate = (perSecond: number): string =>
  scaled(perSecond / 1e6, 1000, ['MB/s', 'GB/s']);

/** A name as a class of the style sheet. */
export const slug = (name: string): string => name.replace(' ', '-');

export const roughly = (value: number): string =>
  value.toLocaleString('en-US', { maximumSignificantDigits: 2 });
