/** What an accuracy means, in words that both the command line and the report use. */

import { FRACTION_BITS } from '../../support/limits.js';
import { signedPercent, some } from '../../support/wording.js';
import type { Design } from '../../target/design/design.js';
import { wideRange } from '../../target/numerics/formats.js';
import type { Accuracy } from './accuracy.js';
import { fittingFractionBits, type Range, underflows } from './ranges.js';

const rounded = (value: number): number => Number(value.toPrecision(3));

export const describeError = (error: number): string => `${(100 * error).toFixed(2)}%`;
export const describeCosine = (cosine: number): string => cosine.toFixed(5);

export const underflowIn = ({ ranges }: Accuracy, { fractionBits }: Design): Range[] =>
  ranges.filter((range) => underflows(range, fractionBits));

/** How the predictions of a model with a head fare. */
export function describePredictions(
  { agreement, perplexity }: Accuracy,
  { shape }: Design,
): string[] {
  const lines: string[] = [];
  if (agreement) {
    const { same, of } = agreement;
    const what = shape.language ? 'likeliest next tokens' : 'labels';
    lines.push(`${same} of ${of} ${what} agree with float (${describeError(same / of)})`);
  }
  if (perplexity) {
    const { model, reference } = perplexity;
    const change = signedPercent(model / reference - 1);
    lines.push(
      `Perplexity ${model.toFixed(2)}, against ${reference.toFixed(2)} in float (${change})`,
    );
  }
  return lines;
}

function wayOut({ ranges, saturation }: Accuracy, fractionBits: number): string {
  const bits = fittingFractionBits(ranges, fractionBits);
  // Scores and partial sums can overflow where no whole tensor does.
  const isHidden = saturation.length > 0 && bits !== undefined && bits >= fractionBits;
  if (isHidden && fractionBits > FRACTION_BITS.least) return 'lower numerics.fractionBits';
  if (isHidden || bits === undefined)
    return 'no numerics.fractionBits suits every tensor, so rescale the inputs or the weights';
  return `set numerics.fractionBits to ${bits}`;
}

/** One sentence for saturation and one for underflow, where they occur. */
export function describeRangeProblems(accuracy: Accuracy, design: Design): string[] {
  const { fractionBits } = design;
  const { saturation } = accuracy;
  const small = underflowIn(accuracy, design).map(
    ({ name, leastRms }) => `${name} (RMS ${rounded(leastRms)})`,
  );
  const problems = [
    saturation.length > 0 &&
      `Saturation in ${some(saturation)}: magnitudes passed ${wideRange(fractionBits)}`,
    small.length > 0 &&
      `Underflow in ${some(small)}: values are rounded to steps of ${rounded(2 ** -fractionBits)}`,
  ];
  return problems.flatMap((problem) =>
    problem ? `${problem}; ${wayOut(accuracy, fractionBits)}` : [],
  );
}

export function describeHeadroom({ ranges }: Accuracy, { fractionBits }: Design): string {
  if (ranges.length === 0) return 'No saturation';
  const { name, peak } = ranges.reduce((most, range) => (range.peak > most.peak ? range : most));
  return (
    `No saturation or underflow; the largest magnitude is ${rounded(peak)}, in ${name}, ` +
    `and the limit is ${wideRange(fractionBits)}`
  );
}
