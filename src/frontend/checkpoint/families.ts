/** The supported kinds of checkpoint, as data: what each calls its sizes and its tensors. */
import type { HostActivation } from '../workload.js';

/** The keys of config.json that give each size. */
interface ConfigKeys {
  readonly dim: string;
  readonly heads: string;
  readonly layers: string;
  readonly ffn: string;
  readonly activation: string;
  /** Absent where the family's epsilon is fixed. */
  readonly normEps?: string;
  readonly positions: string;
}

/** What transformers assumes where config.json is silent. */
interface Defaults {
  readonly activation: string;
  readonly normEps: number;
  readonly positions: number;
}

export type DecoderKind = 'gpt2' | 'llama' | 'mistral' | 'qwen2';

/** The tensors of one layer, below `<stack>.<index>`. */
interface LayerNames {
  readonly stack: string;
  readonly query: string;
  readonly key: string;
  readonly value: string;
  readonly output: string;
  readonly attentionNorm: string;
  readonly gate?: string;
  readonly up: string;
  readonly down: string;
  readonly ffnNorm: string;
}

export interface Family {
  readonly input: 'text' | 'image';
  /** What a model with a head puts before the names of the encoder's tensors. */
  readonly taskPrefix: string;
  readonly configKeys: ConfigKeys;
  readonly defaults: Defaults;
  readonly decoder?: DecoderKind;
  /** Where Q, K and V have one name, they are the thirds of one matrix. */
  readonly layer: LayerNames;
  /** Its matrices are stored [inputs, outputs]. */
  readonly transposed?: boolean;
  readonly embeddings?: { readonly words: string; readonly positions?: string };
  readonly rmsNorm?: boolean;
  /** See `Shape.language`. */
  readonly centredHead?: boolean;
  readonly normFirst: boolean;
  readonly inputNorm?: string;
  readonly finalNorm?: string;
  readonly hasTokenTypes?: boolean;
  /** See `TextEmbedding`. */
  readonly typesAreWords?: boolean;
  readonly positionsFollowPadding?: boolean;
  /** The classifier of a whole sequence: its last layer, and the square one before it, if any. */
  readonly classifier?: string;
  readonly preClassifier?: { readonly name: string; readonly activation: HostActivation };
  /** Other spellings that files use, each with what to put in its place. */
  readonly respellings?: readonly (readonly [RegExp, string])[];
}

const BERT = {
  input: 'text',
  taskPrefix: 'bert.',
  configKeys: {
    dim: 'hidden_size',
    heads: 'num_attention_heads',
    layers: 'num_hidden_layers',
    ffn: 'intermediate_size',
    activation: 'hidden_act',
    normEps: 'layer_norm_eps',
    positions: 'max_position_embeddings',
  },
  defaults: { activation: 'gelu', normEps: 1e-12, positions: 512 },
  embeddings: { words: 'embeddings.word_embeddings', positions: 'embeddings.position_embeddings' },
  layer: {
    stack: 'encoder.layer',
    query: 'attention.self.query',
    key: 'attention.self.key',
    value: 'attention.self.value',
    output: 'attention.output.dense',
    attentionNorm: 'attention.output.LayerNorm',
    up: 'intermediate.dense',
    down: 'output.dense',
    ffnNorm: 'output.LayerNorm',
  },
  normFirst: false,
  inputNorm: 'embeddings.LayerNorm',
  hasTokenTypes: true,
  preClassifier: { name: 'pooler.dense', activation: 'tanh' },
  classifier: 'classifier',
} satisfies Family;

const ROBERTA: Family = {
  ...BERT,
  taskPrefix: 'roberta.',
  positionsFollowPadding: true,
  preClassifier: { name: 'classifier.dense', activation: 'tanh' },
  classifier: 'classifier.out_proj',
};

const DISTILBERT: Family = {
  input: 'text',
  taskPrefix: 'distilbert.',
  configKeys: {
    dim: 'dim',
    heads: 'n_heads',
    layers: 'n_layers',
    ffn: 'hidden_dim',
    activation: 'activation',
    positions: BERT.configKeys.positions,
  },
  defaults: BERT.defaults,
  embeddings: BERT.embeddings,
  layer: {
    stack: 'transformer.layer',
    query: 'attention.q_lin',
    key: 'attention.k_lin',
    value: 'attention.v_lin',
    output: 'attention.out_lin',
    attentionNorm: 'sa_layer_norm',
    up: 'ffn.lin1',
    down: 'ffn.lin2',
    ffnNorm: 'output_layer_norm',
  },
  normFirst: false,
  inputNorm: 'embeddings.LayerNorm',
  preClassifier: { name: 'pre_classifier', activation: 'relu' },
  classifier: 'classifier',
};

const VIT: Family = {
  input: 'image',
  taskPrefix: 'vit.',
  configKeys: BERT.configKeys,
  defaults: BERT.defaults,
  layer: {
    ...BERT.layer,
    query: 'attention.attention.query',
    key: 'attention.attention.key',
    value: 'attention.attention.value',
    attentionNorm: 'layernorm_before',
    ffnNorm: 'layernorm_after',
  },
  normFirst: true,
  finalNorm: 'layernorm',
  classifier: 'classifier',
  // The names that transformers 5 uses in memory, and so in a saved state_dict().
  respellings: [
    [/^layers\./, 'encoder.layer.'],
    [/\.q_proj\./, '.attention.query.'],
    [/\.k_proj\./, '.attention.key.'],
    [/\.v_proj\./, '.attention.value.'],
    [/\.o_proj\./, '.output.dense.'],
    [/\.mlp\.fc1\./, '.intermediate.dense.'],
    [/\.mlp\.fc2\./, '.output.dense.'],
  ],
};

const GPT2: Family = {
  input: 'text',
  decoder: 'gpt2',
  taskPrefix: 'transformer.',
  configKeys: {
    dim: 'n_embd',
    heads: 'n_head',
    layers: 'n_layer',
    ffn: 'n_inner',
    activation: 'activation_function',
    normEps: 'layer_norm_epsilon',
    positions: 'n_positions',
  },
  defaults: { activation: 'gelu_new', normEps: 1e-5, positions: 1024 },
  embeddings: { words: 'wte', positions: 'wpe' },
  layer: {
    stack: 'h',
    query: 'attn.c_attn',
    key: 'attn.c_attn',
    value: 'attn.c_attn',
    output: 'attn.c_proj',
    attentionNorm: 'ln_1',
    up: 'mlp.c_fc',
    down: 'mlp.c_proj',
    ffnNorm: 'ln_2',
  },
  typesAreWords: true,
  transposed: true,
  normFirst: true,
  finalNorm: 'ln_f',
  centredHead: true,
};

const llama = (decoder: DecoderKind, positions: number): Family => ({
  input: 'text',
  decoder,
  taskPrefix: 'model.',
  configKeys: { ...BERT.configKeys, normEps: 'rms_norm_eps' },
  defaults: { activation: 'silu', normEps: 1e-6, positions },
  embeddings: { words: 'embed_tokens' },
  layer: {
    stack: 'layers',
    query: 'self_attn.q_proj',
    key: 'self_attn.k_proj',
    value: 'self_attn.v_proj',
    output: 'self_attn.o_proj',
    attentionNorm: 'input_layernorm',
    gate: 'mlp.gate_proj',
    up: 'mlp.up_proj',
    down: 'mlp.down_proj',
    ffnNorm: 'post_attention_layernorm',
  },
  rmsNorm: true,
  normFirst: true,
  finalNorm: 'norm',
});

/** By `model_type`. */
export const FAMILIES: ReadonlyMap<string, Family> = new Map([
  ['bert', BERT],
  ['roberta', ROBERTA],
  ['xlm-roberta', ROBERTA],
  ['distilbert', DISTILBERT],
  ['vit', VIT],
  ['gpt2', GPT2],
  ['llama', llama('llama', 2048)],
  ['mistral', llama('mistral', 131_072)],
  ['qwen2', llama('qwen2', 32_768)],
]);

/** The name that the tables above use for a tensor in a file. */
export function plainName(family: Family, stored: string): string {
  const { taskPrefix, respellings = [] } = family;
  const bare = stored.startsWith(taskPrefix) ? stored.slice(taskPrefix.length) : stored;
  return respellings
    .reduce((name, [pattern, replacement]) => name.replace(pattern, replacement), bare)
    .replace(/\.gamma$/, '.weight')
    .replace(/\.beta$/, '.bias');
}

/** What most checkpoints carry and nobody misses: buffers and pre-training heads. */
export const isSpare = (name: string): boolean =>
  /^(embeddings\.position_ids$|pooler\.|cls\.|lm_head\.|vocab_)/.test(name) ||
  /(\.attn\.(masked_)?bias|rotary_emb\.inv_freq)$/.test(name);
