/** Rewrites a graph as one that computes the same, and loses less when it is rounded. */
import type { Graph } from '../ir/graph.js';
import type { Sequence } from '../ir/sequence.js';
import { balance } from './passes/balance.js';
import { balanceScores } from './passes/balance-scores.js';
import { balanceValues } from './passes/balance-values.js';
import { centreHead } from './passes/centre-head.js';
import { centreKeys, dropKeyBias } from './passes/centre-keys.js';
import { foldScale } from './passes/fold-scale.js';
import { observe } from './passes/observe.js';
import { chooseRanges } from './passes/ranges.js';

/** The passes that decide which commands there are. They read no weights. */
export const prepare = (graph: Graph): Graph => dropKeyBias(centreHead(foldScale(graph)));

/** Those, and then the passes that change only weights. `probe` is a short made-up input. */
export function tune(graph: Graph, probe: Sequence | undefined, fractionBits: number): Graph {
  const prepared = prepare(graph);
  if (!probe) return prepared;
  const observed = observe(prepared, probe);
  const centred = centreKeys(prepared, observed);
  const balanced = balanceScores(balance(balanceValues(centred, observed)), observed);
  return chooseRanges(balanced, observed, fractionBits);
}
