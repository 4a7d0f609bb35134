/** All that a report says, before any of it is put into words. */

import type { Resources } from '../../target/area/resources.js';
import type { Design } from '../../target/design/design.js';
import type { Accuracy } from '../accuracy/accuracy.js';
import type { Estimate } from '../estimate/estimate.js';
import type { Task } from '../estimate/rates.js';
import type { Verdict } from '../sim/verify.js';
import type { AttentionMaps } from './attention-maps.js';
import type { Profile } from './profile.js';

/** Where a number comes from. */
export type Source = 'estimated' | 'simulated' | 'synthesised' | 'routed';

/** What one tool made of the design. */
export interface Build {
  readonly tool: string;
  readonly source: Source;
  readonly resources: Resources;
  /** What the figures cover, if that is not just the RTL. */
  readonly remark?: string;
  /** The report that it was read from, within the project. */
  readonly file?: string;
  /** The worst setup slack, and the clock that it is for. */
  readonly timing?: { readonly slackNs: number; readonly clockMHz: number };
  readonly fmaxMHz?: number;
  /** The tool's own estimate, for the whole chip. */
  readonly watts?: number;
  /** Reasons to think that it is not of this design. */
  readonly doubts: readonly string[];
}

export interface Facts {
  readonly design: Design;
  /** The checkpoint or the file of weights, if there is one. */
  readonly modelName?: string;
  readonly tasks: readonly Task[];
  readonly estimate: Estimate;
  readonly profile: Profile;
  readonly builds: readonly Build[];
  readonly simulation?: { readonly simulator: string; readonly verdict: Verdict };
  /** Only where there was an input. */
  readonly accuracy?: Accuracy;
  readonly maps?: AttentionMaps;
}
