/** Tiny checkpoints with seeded weights, laid out as transformers' `save_pretrained` lays them. */
import { join } from 'node:path';
import { seededWeights } from '../../src/frontend/weights.js';
import type { Tensor } from '../../src/support/files/tensor.js';
import { writeTensors } from '../../src/support/files/tensor-files.js';
import { writeAtomically } from '../../src/support/files/writing.js';

export type TinyFamily = 'bert' | 'roberta' | 'distilbert' | 'vit';

/** With these, a checkpoint is the one whose outputs test/fixtures/make.py recorded. */
const DEFAULTS = {
  seed: 1,
  head: 'none' as 'none' | 'classify' | 'tokens',
  dim: 24,
  heads: 3,
  /** ViT's `head_dim`. */
  headDim: undefined as number | undefined,
  ffn: 40,
  layers: 2,
  labels: 5,
  /** The longest text. */
  tokens: 32,
  /** Height and width, in patches of 4 x 4 pixels. */
  patches: [2, 3],
};

export type TinyOptions = Partial<typeof DEFAULTS>;
type Settings = typeof DEFAULTS;
type Shapes = Record<string, number[]>;

const PATCH = 4;
const LETTERS = [...'abcdefghijklmnopqrstuvwxyz'];

/** Spells any English text letter by letter. Every text family gets it, as vocab.txt. */
export const TINY_VOCABULARY = [
  ...['[UNK]', '[PAD]', '[CLS]', '[SEP]', '[MASK]', 'the', 'cat', 'sat', 'The', '.', ',', '!'],
  ...LETTERS,
  ...LETTERS.map((letter) => `##${letter}`),
];

/** RoBERTa's first token sits at position 2. */
const positions = ({ tokens }: Settings): number => tokens + 2;

function config(family: TinyFamily, settings: Settings): object {
  const { dim, heads, ffn, layers, patches } = settings;
  const text = { vocab_size: TINY_VOCABULARY.length, max_position_embeddings: positions(settings) };
  const sizes = {
    hidden_size: dim,
    num_attention_heads: heads,
    intermediate_size: ffn,
    num_hidden_layers: layers,
  };
  const own = {
    bert: { ...sizes, ...text },
    roberta: {
      ...sizes,
      ...text,
      type_vocab_size: 1,
      layer_norm_eps: 1e-5,
      hidden_act: 'gelu_new',
    },
    distilbert: { dim, n_heads: heads, hidden_dim: ffn, n_layers: layers, ...text },
    vit: {
      ...sizes,
      image_size: patches.map((count) => count * PATCH),
      patch_size: PATCH,
      head_dim: settings.headDim,
    },
  };
  const base = { bert: 'Bert', roberta: 'Roberta', distilbert: 'DistilBert', vit: 'ViT' }[family];
  const task = {
    none: 'Model',
    classify: family === 'vit' ? 'ForImageClassification' : 'ForSequenceClassification',
    tokens: 'ForTokenClassification',
  }[settings.head];
  const labels = Array.from({ length: settings.labels }, (_, id) => [id, `class ${id}`]);
  const id2label = Object.fromEntries(labels);
  return { model_type: family, architectures: [base + task], id2label, ...own[family] };
}

/** A layer whose weight has this shape: a matrix, a convolution or a norm's gains. */
const biased = (name: string, ...shape: number[]): Shapes => ({
  [`${name}.weight`]: shape,
  [`${name}.bias`]: [shape[0]],
});

function layerShapes(family: TinyFamily, settings: Settings, index: number): Shapes {
  const { dim, ffn, heads, headDim = dim / heads } = settings;
  const isDistilled = family === 'distilbert';
  const inner = family === 'vit' ? 'attention' : 'self';
  const [query, key, value, output] = isDistilled
    ? ['q_lin', 'k_lin', 'v_lin', 'out_lin']
    : [`${inner}.query`, `${inner}.key`, `${inner}.value`, 'output.dense'];
  const [up, down] = isDistilled
    ? ['ffn.lin1', 'ffn.lin2']
    : ['intermediate.dense', 'output.dense'];
  const bertNorms = ['attention.output.LayerNorm', 'output.LayerNorm'];
  const norms = {
    bert: bertNorms,
    roberta: bertNorms,
    distilbert: ['sa_layer_norm', 'output_layer_norm'],
    vit: ['layernorm_before', 'layernorm_after'],
  }[family];
  const at = `${isDistilled ? 'transformer' : 'encoder'}.layer.${index}.`;
  return Object.assign(
    biased(at + up, ffn, dim),
    biased(at + down, dim, ffn),
    ...[query, key, value].map((name) => biased(`${at}attention.${name}`, heads * headDim, dim)),
    biased(`${at}attention.${output}`, dim, heads * headDim),
    ...norms.map((name) => biased(at + name, dim)),
  );
}

function outerShapes(family: TinyFamily, settings: Settings): Shapes {
  const { dim, patches } = settings;
  if (family === 'vit') {
    return {
      'embeddings.cls_token': [1, 1, dim],
      'embeddings.position_embeddings': [1, patches[0] * patches[1] + 1, dim],
      ...biased('embeddings.patch_embeddings.projection', dim, 3, PATCH, PATCH),
      ...biased('layernorm', dim),
    };
  }
  const types = { bert: 2, roberta: 1, distilbert: 0 }[family];
  return {
    'embeddings.word_embeddings.weight': [TINY_VOCABULARY.length, dim],
    'embeddings.position_embeddings.weight': [positions(settings), dim],
    ...(types > 0 && { 'embeddings.token_type_embeddings.weight': [types, dim] }),
    ...biased('embeddings.LayerNorm', dim),
    ...(family === 'bert' && biased('pooler.dense', dim, dim)),
  };
}

function headShapes(family: TinyFamily, { head, dim, labels }: Settings): Shapes {
  if (head === 'none') return {};
  if (head === 'classify' && family === 'roberta') {
    return {
      ...biased('classifier.dense', dim, dim),
      ...biased('classifier.out_proj', labels, dim),
    };
  }
  const hasPreClassifier = head === 'classify' && family === 'distilbert';
  return {
    ...(hasPreClassifier && biased('pre_classifier', dim, dim)),
    ...biased('classifier', labels, dim),
  };
}

export function seededTensors(shapes: Shapes, seed = DEFAULTS.seed): Map<string, Tensor> {
  const weights = seededWeights(seed);
  return new Map(
    Object.entries(shapes).map(([name, shape]) => [
      name,
      { shape, data: weights.tensor(name, shape)() },
    ]),
  );
}

export function tinyTensors(family: TinyFamily, options: TinyOptions = {}): Map<string, Tensor> {
  const settings = { ...DEFAULTS, ...options };
  const layers = Array.from({ length: settings.layers }, (_, i) =>
    layerShapes(family, settings, i),
  );
  const encoder: Shapes = Object.assign(outerShapes(family, settings), ...layers);
  const prefix = settings.head === 'none' ? '' : `${family}.`;
  const prefixed = Object.entries(encoder).map(([name, shape]) => [prefix + name, shape]);
  const shapes = { ...Object.fromEntries(prefixed), ...headShapes(family, settings) };
  return seededTensors(shapes, settings.seed);
}

/** Gives `folder` back, ready to be a spec's `model.checkpoint`. */
export function writeTinyCheckpoint(
  folder: string,
  family: TinyFamily,
  options: TinyOptions = {},
): string {
  const settings = { ...DEFAULTS, ...options };
  const write = (file: string, text: string): void => writeAtomically(join(folder, file), text);
  write('config.json', JSON.stringify(config(family, settings), null, 2));
  writeTensors(join(folder, 'model.safetensors'), tinyTensors(family, options));
  if (family === 'vit') {
    const [height, width] = settings.patches.map((count) => count * PATCH);
    write('preprocessor_config.json', JSON.stringify({ size: { height, width } }));
  } else {
    write('vocab.txt', `${TINY_VOCABULARY.join('\n')}\n`);
  }
  return folder;
}
