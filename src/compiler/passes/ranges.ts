/**
 * Chooses a power of two for each tensor that would otherwise saturate or underflow. It folds into
 * the exponents of weights and the gains of norms, so it costs no cycles and no precision.
 */
import { type Graph, type Node, nodesOf, outputsIn, rewrite } from '../../ir/graph.js';
import { wideRange } from '../../target/numerics/formats.js';
import { projectionOf } from './fold-scale.js';
import { meanOf, type Observations } from './observe.js';
import { rescale } from './rescale.js';

/** In bits. Real input may be far from the probe, so a tensor is made larger only with room to spare. */
const HEADROOM = { least: 4, whenRaising: 8 };
/** The same for an RMS, in steps of the wide format. */
const RESOLUTION = { least: 7, wanted: 11 };
/** Q and K are brought together if they are more than this many bits apart. */
const SCORE_IMBALANCE = 6;

/** The inputs that must carry the same factor as a node. A matmul or a norm can change it. */
function tiedTo(node: Node): readonly Node[] {
  if (node.op === 'add') return node.inputs;
  if (node.op === 'rope') return [node.inputs[0]];
  if (node.op === 'multiply') return [node.inputs[1]];
  if (node.op === 'attention') return [node.inputs[2]];
  return node.op === 'activation' && node.activation === 'relu' ? node.inputs : [];
}

/** The sets of tensors that share one factor, such as a residual stream. */
function groupsOf({ nodes }: Graph): Set<Node[]> {
  const groupOf = new Map<Node, Node[]>();
  for (const node of nodes.filter(({ op }) => op !== 'rotations')) {
    const [group = [], ...others] = new Set(
      tiedTo(node).map((tied) => groupOf.get(tied) as Node[]),
    );
    for (const member of [...others.flat(), node]) {
      group.push(member);
      groupOf.set(member, group);
    }
  }
  return new Set(groupOf.values());
}

/** The tensors that must stay as they are. */
function pinnedIn(graph: Graph): Set<Node> {
  const curves = nodesOf(graph, 'activation').filter(({ activation }) => activation !== 'relu');
  // With no norm, every size follows the input's, and the user's fraction bits hold at both ends.
  const hasNorm = nodesOf(graph, 'norm').length > 0;
  return new Set([
    ...curves.flatMap((node) => [node, node.inputs[0]]),
    ...nodesOf(graph, 'multiply').map(({ inputs: [gate] }) => gate),
    ...nodesOf(graph, 'input').filter(({ tensor }) => tensor !== 'hidden' || !hasNorm),
    ...(hasNorm ? [] : outputsIn(graph.outputs)),
  ]);
}

const log2Rms = (tensor: Node, observed: Observations): number =>
  Math.log2(meanOf(observed(tensor).meanSquare)) / 2;

function exponentFor(group: readonly Node[], observed: Observations, fractionBits: number): number {
  const peak = Math.max(...group.map((tensor) => observed(tensor).peak));
  // What is added to a stream need only be exact beside it, and a context is a mean of V.
  const isAddend = (tensor: Node): boolean =>
    tensor.op === 'linear' && group.some(({ op }) => op === 'add');
  const levels = group
    .filter((tensor) => !isAddend(tensor) && tensor.op !== 'attention')
    .map((tensor) => log2Rms(tensor, observed) + fractionBits)
    .filter(Number.isFinite);
  if (levels.length === 0) return 0;
  const [headroom, resolution] = [Math.log2(wideRange(fractionBits) / peak), Math.min(...levels)];

  const [most, least] = [headroom - HEADROOM.least, RESOLUTION.least - resolution];
  // Where both cannot be had, the two margins share the loss.
  if (most < least) return Math.round((most + least) / 2);
  const raised = Math.min(RESOLUTION.wanted - resolution, headroom - HEADROOM.whenRaising);
  return Math.min(Math.floor(most), Math.ceil(Math.max(0, least, raised)));
}

/** Scores stay as they are only if Q gains what K loses. Linear attention's do not even then. */
function scoreExponents(graph: Graph, observed: Observations): Map<Node, number> {
  return new Map(
    nodesOf(graph, 'attention').flatMap(({ attention, inputs: [query, key] }) => {
      const [ofQuery, ofKey] = [query, key].map((tensor) =>
        log2Rms(projectionOf(tensor) ?? tensor, observed),
      );
      const apart =
        attention.form !== 'linear' && Number.isFinite(ofKey - ofQuery) ? ofKey - ofQuery : 0;
      const half = Math.abs(apart) > SCORE_IMBALANCE ? Math.round(apart / 2) : 0;
      return [[query, half] as const, [key, -half] as const];
    }),
  );
}

export function chooseRanges(graph: Graph, observed: Observations, fractionBits: number): Graph {
  const fixed = scoreExponents(graph, observed);
  for (const tensor of pinnedIn(graph)) fixed.set(tensor, 0);
  const exponents = new Map<Node, number>();
  for (const group of groupsOf(graph)) {
    const settled = group.find((tensor) => fixed.has(tensor));
    const exponent = settled ? fixed.get(settled) : exponentFor(group, observed, fractionBits);
    for (const tensor of group) if (exponent) exponents.set(tensor, exponent);
  }

  const gains = new Map<Node, Float64Array>();
  const marked = rewrite(graph, (node, original) => {
    const exponent = exponents.get(original);
    if (!exponent) return node;
    const scaled = { ...node, exponent };
    gains.set(scaled, new Float64Array(node.width).fill(2 ** exponent));
    return scaled;
  });
  return rescale(marked, gains);
}
