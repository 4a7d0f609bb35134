/**
 * transformers does not load tokenizer.json as it stands. For most classes of tokenizer it keeps
 * the vocabulary, and builds the other stages anew from tokenizer_config.json. These are those
 * classes, each as the entries of tokenizer.json that it replaces.
 */
import type { TokenizerConfig } from './tokenizer-config.js';

/** One stage of a tokenizer.json. */
export interface Stage {
  readonly type?: string;
  readonly [setting: string]: unknown;
}

interface Parts {
  readonly config: TokenizerConfig;
  /** The stages of the file's own normalizer. */
  readonly normalizers: readonly Stage[];
  /** The text and the id of a special token, by its role. */
  token(role: string): [string, number];
}

export interface Stages {
  /** Without its vocabulary and merges. */
  readonly model: Stage;
  readonly normalizer: Stage | null;
  readonly pre_tokenizer: Stage;
  readonly decoder: Stage;
  /** Where this is left out, the file's own stays. */
  readonly post_processor?: Stage;
}

export interface TokenizerClass {
  readonly modelType: 'WordPiece' | 'BPE' | 'Unigram';
  /** The special tokens that it has unless the config names others. */
  readonly tokens: Readonly<Record<string, string>>;
  /** Whether it gives `token_type_ids`. */
  readonly givesTypes?: boolean;
  stages(parts: Parts): Stages;
}

const byteLevel = (add_prefix_space = false, use_regex = true): Stage => ({
  type: 'ByteLevel',
  add_prefix_space,
  trim_offsets: true,
  use_regex,
});

const metaspace = (prepend_scheme: string, split: boolean): Stage => ({
  type: 'Metaspace',
  replacement: '▁',
  prepend_scheme,
  split,
});

const BERT: TokenizerClass = {
  modelType: 'WordPiece',
  tokens: {
    unk_token: '[UNK]',
    sep_token: '[SEP]',
    pad_token: '[PAD]',
    cls_token: '[CLS]',
    mask_token: '[MASK]',
  },
  givesTypes: true,
  stages: ({ config, token }) => ({
    model: {
      unk_token: token('unk_token')[0],
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
    },
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: config.tokenize_chinese_chars ?? true,
      strip_accents: config.strip_accents ?? null,
      lowercase: config.do_lower_case ?? true,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: token('cls_token'), sep: token('sep_token') },
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
  }),
};

const END_OF_TEXT = '<|endoftext|>';

const GPT2: TokenizerClass = {
  modelType: 'BPE',
  tokens: { bos_token: END_OF_TEXT, eos_token: END_OF_TEXT, unk_token: END_OF_TEXT },
  stages: ({ config }) => ({
    model: {},
    normalizer: null,
    pre_tokenizer: byteLevel(config.add_prefix_space ?? false),
    decoder: byteLevel(),
  }),
};

const LLAMA_TOKENS = { bos_token: '<s>', eos_token: '</s>', unk_token: '<unk>' };

const robertaFrame = (cls: [string, number], sep: [string, number]): Stage => ({
  type: 'RobertaProcessing',
  cls,
  sep,
  trim_offsets: true,
  add_prefix_space: false,
});

const ROBERTA: TokenizerClass = {
  modelType: 'BPE',
  tokens: {
    ...LLAMA_TOKENS,
    sep_token: '</s>',
    pad_token: '<pad>',
    cls_token: '<s>',
    mask_token: '<mask>',
  },
  stages: (parts) => ({
    ...GPT2.stages(parts),
    post_processor: robertaFrame(parts.token('cls_token'), parts.token('sep_token')),
  }),
};

const XLM_ROBERTA: TokenizerClass = {
  modelType: 'Unigram',
  tokens: ROBERTA.tokens,
  stages({ config, normalizers, token }) {
    const spaces = metaspace(config.add_prefix_space === false ? 'never' : 'always', true);
    return {
      model: { unk_id: 3 },
      normalizer: normalizers.find(({ type }) => type === 'Precompiled') ?? null,
      pre_tokenizer: { type: 'Sequence', pretokenizers: [{ type: 'WhitespaceSplit' }, spaces] },
      post_processor: robertaFrame(token('bos_token'), token('eos_token')),
      decoder: spaces,
    };
  },
};

const LLAMA: TokenizerClass = {
  modelType: 'BPE',
  tokens: LLAMA_TOKENS,
  stages({ config }) {
    const spaced = config.add_prefix_space ?? true;
    const where = config.legacy ? 'always' : 'first';
    const decoders = [
      { type: 'Replace', pattern: { String: '▁' }, content: ' ' },
      { type: 'ByteFallback' },
      { type: 'Fuse' },
      { type: 'Strip', content: ' ', start: Number(spaced), stop: 0 },
    ];
    return {
      model: { fuse_unk: true, byte_fallback: true },
      normalizer: null,
      pre_tokenizer: metaspace(spaced ? where : 'never', false),
      decoder: { type: 'Sequence', decoders },
    };
  },
};

const QWEN2_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

const QWEN2: TokenizerClass = {
  modelType: 'BPE',
  tokens: { eos_token: END_OF_TEXT, unk_token: END_OF_TEXT, pad_token: END_OF_TEXT },
  stages: ({ config }) => ({
    model: {},
    normalizer: { type: 'NFC' },
    pre_tokenizer: {
      type: 'Sequence',
      pretokenizers: [
        { type: 'Split', pattern: { Regex: QWEN2_WORDS }, behavior: 'Isolated', invert: false },
        byteLevel(config.add_prefix_space ?? false, false),
      ],
    },
    decoder: byteLevel(),
  }),
};

const BY_NAME: ReadonlyMap<string, TokenizerClass> = new Map([
  ['BertTokenizer', BERT],
  ['DistilBertTokenizer', { ...BERT, givesTypes: false }],
  ['RobertaTokenizer', ROBERTA],
  ['XLMRobertaTokenizer', XLM_ROBERTA],
  ['GPT2Tokenizer', GPT2],
  ['LlamaTokenizer', LLAMA],
  ['Qwen2Tokenizer', QWEN2],
]);

const BY_MODEL_TYPE: ReadonlyMap<string | undefined, TokenizerClass> = new Map([
  ['bert', BERT],
  ['distilbert', BERT],
  ['roberta', ROBERTA],
  ['xlm-roberta', XLM_ROBERTA],
  ['gpt2', GPT2],
]);

/** What AutoTokenizer chooses. Undefined means that tokenizer.json is taken as it stands. */
export function chooseClass(
  name: string | undefined,
  modelType: string | undefined,
  isByteLevel: boolean,
): TokenizerClass | undefined {
  // Checkpoints of these two types often name the wrong class, so the name is not asked.
  if (modelType === 'qwen2') return QWEN2;
  if (modelType === 'mistral') return undefined;
  if (!name) return BY_MODEL_TYPE.get(modelType);
  const named = BY_NAME.get(name.replace(/Fast$/, ''));
  return named === LLAMA && isByteLevel ? undefined : named;
}

/** The class for a vocab.txt, unless the config names one that reads it in another way. */
export function wordListClass(name = 'BertTokenizer'): TokenizerClass | undefined {
  const named = chooseClass(name, undefined, false);
  return named?.modelType === 'WordPiece' ? named : undefined;
}
