/** Each layer's error against float. */
import {
  describeCosine,
  describeError,
  describeHeadroom,
  describePredictions,
  describeRangeProblems,
} from '../../accuracy/findings.js';
import type { Facts } from '../facts.js';
import { extent } from '../figures.js';

export function accuracyView({ design, accuracy }: Facts): object | undefined {
  if (!accuracy) return undefined;
  const layers = accuracy.layers.map((distance, layer) => [`Layer ${layer}`, distance] as const);
  const rows = [...(design.needs.features.norm ? layers : []), ...Object.entries(accuracy.outputs)];
  const worst = Math.max(...rows.map(([, { error }]) => error));
  const problems = describeRangeProblems(accuracy);
  const headroom = problems.length > 0 ? [] : [describeHeadroom(accuracy)];
  return {
    rows: rows.map(([name, { error, cosine, worstCosine }]) => ({
      name,
      error: describeError(error),
      extent: extent(error && error / worst),
      cosine: describeCosine(cosine),
      worstCosine: describeCosine(worstCosine),
    })),
    problems,
    notes: [...describePredictions(accuracy, design), ...headroom],
  };
}
