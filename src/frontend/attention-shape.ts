/** The form of attention that a spec asks for. Combinations that we do not build are refused. */

import type { AttentionShape } from '../ir/shape.js';
import { InputError } from '../support/errors.js';
import type { Spec } from './spec/spec.js';

/** What a checkpoint itself says. */
export interface Inherited {
  readonly causal?: boolean;
  readonly window?: number;
}

function windowsOf({ model }: Spec, heads: number, inherited: Inherited): number[] | undefined {
  const window = model.window ?? inherited.window;
  if (window === undefined) return undefined;
  if (typeof window === 'number') return new Array(heads).fill(window);
  if (window.length === heads) return window;
  throw new InputError(
    `model.window has ${window.length} entries for ${heads} heads; give one number, or one for each head`,
  );
}

function checkForm({ model, numerics }: Spec): void {
  const { attention, rank } = model;
  if (attention === 'low-rank' && rank === undefined) {
    throw new InputError('model.attention: low-rank needs model.rank; add it, such as rank: 64');
  }
  if (attention !== 'low-rank' && rank !== undefined) {
    throw new InputError(
      `model.rank: ${rank} applies to model.attention: low-rank; add that, or remove it`,
    );
  }
  if (attention === 'softmax') return;
  const others = {
    'model.checkpoint': model.kind === 'checkpoint',
    'model.causal': model.causal,
    'model.window': model.window,
    'model.sparse': model.sparse,
    'model.backward': model.kind === 'core' && model.backward,
    'numerics.softmax: three-pass': numerics.softmax === 'three-pass',
  };
  const clash = Object.entries(others).find(([, given]) => given)?.[0];
  if (clash) {
    throw new InputError(
      `model.attention: ${attention} is not supported with ${clash}; remove one of them`,
    );
  }
}

export function attentionShape(
  spec: Spec,
  heads: number,
  inherited: Inherited = {},
): AttentionShape {
  const { model, numerics } = spec;
  checkForm(spec);
  if (inherited.causal && model.causal === false) {
    throw new InputError(
      'model.causal: false is not supported for a decoder checkpoint; remove it',
    );
  }
  return {
    form: model.attention,
    rank: model.rank,
    causal: model.causal ?? inherited.causal ?? false,
    windows: windowsOf(spec, heads, inherited),
    sparseBlock: model.sparse?.block,
    threePass: numerics.softmax === 'three-pass',
  };
}
