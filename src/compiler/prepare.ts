/** Rewrites a graph as one that computes the same, and loses less when it is rounded. */
import type { Graph } from '../ir/graph.js';
import { balance } from './passes/balance.js';
import { centreHead } from './passes/centre-head.js';
import { centreKeys } from './passes/centre-keys.js';
import { foldScale } from './passes/fold-scale.js';

/** The passes that decide which commands there are. They read no weights. */
export const prepare = (graph: Graph): Graph => centreKeys(centreHead(foldScale(graph)));

export const tune = (graph: Graph, _p: unknown, _f: number): Graph => balance(prepare(graph));
