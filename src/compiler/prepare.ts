/** Rewrites a network as one that computes the same, and loses less when it is rounded. */
import type { Network } from '../ir/network.js';
import { balance } from './balance.js';
import { centreHead } from './centred-head.js';

export function prepare(network: Network): Network {
  const { language, block } = network.shape;
  if (language?.centred) return centreHead(network);
  return block?.gated ? balance(network) : network;
}
