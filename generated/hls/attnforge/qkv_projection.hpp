// From the input to Q, K and V. Each engine has a projection of its own, which computes one of its
// heads in each round.
#ifndef ATTNFORGE_QKV_PROJECTION_HPP
#define ATTNFORGE_QKV_PROJECTION_HPP

#include "accumulator.hpp"
#include "keys.hpp"
#include "streams.hpp"

namespace attnforge {

// Keeps the input on chip as blocks. In each round, sends [dim_blocks][tokens] to every engine
// that has a head.
template <class Cfg>
void broadcast_input(int tokens, Stream<WideBlock<Cfg>>& rows,
                     Stream<Block<Cfg>> (&activations)[Cfg::engines]) {
  Block<Cfg> input[Cfg::dim_blocks][Cfg::tokens];
#pragma HLS AGGREGATE variable=input

store_token:
  for (int token = 0; token < tokens; ++token) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
  store_block:
    for (int block = 0; block < Cfg::dim_blocks; ++block) {
#pragma HLS PIPELINE II=1
      input[block][token] = quantise_wide<Cfg>(rows.read());
    }
  }

each_round:
  for (int round = 0; round < Cfg::rounds; ++round) {
  send_block:
    for (int block = 0; block < Cfg::dim_blocks; ++block) {
    send_token:
      for (int token = 0; token < tokens; ++token) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
        const Block<Cfg> activation = input[block][token];
      each_engine:
        for (int engine = 0; engine < Cfg::engines; ++engine) {
#pragma HLS UNROLL
          if (round < Cfg::heads_of(engine)) activations[engine].write(activation);
        }
      }
    }
  }
}

// The engines go through the input in step, so each in turn gets its weights for one block of it.
template <class Cfg>
void deal_weights(Stream<Block<Cfg>>& columns, Stream<Block<Cfg>> (&weights)[Cfg::engines]) {
each_round:
  for (int round = 0; round < Cfg::rounds; ++round) {
    const int busy = min_of(Cfg::engines, Cfg::heads - round * Cfg::engines);
  each_block:
    for (int block = 0; block < Cfg::dim_blocks; ++block) {
    each_engine:
      for (int engine = 0; engine < busy; ++engine) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::engines
      each_column:
        for (int column = 0; column < Cfg::qkv_columns; ++column) {
#pragma HLS PIPELINE II=1
          write_to(weights, engine, columns.read());
        }
      }
    }
  }
}

template <class Cfg, int Heads>
void qkv_gemm(int tokens, Stream<Block<Cfg>>& activations, Stream<Block<Cfg>>& weights,
              Stream<Products<Cfg>>& products) {
each_head:
  for (int head = 0; head < Heads; ++head) {
    systolic_gemm<Cfg, Cfg::qkv_columns>(Cfg::dim_blocks, tokens, activations, weights, products);
  }
}

// One head's Q, K and V, and the order in which its engine takes each.
template <class Cfg>
class ProjectedHead {
 public:
  ProjectedHead() {
#pragma HLS INLINE
#pragma HLS AGGREGATE variable=biases_
  }

  void gather(int tokens, Stream<WideBlock<Cfg>>& biases, Stream<Products<Cfg>>& products) {
#pragma HLS INLINE
    fill_from(biases, biases_);
    sums_.add_all(tokens, products);
  }

  // [tokens][head_blocks].
  void send_queries(int tokens, Stream<Block<Cfg>>& queries, bool& saturated) const {
#pragma HLS INLINE
  query_token:
    for (int token = 0; token < tokens; ++token) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
    query_block:
      for (int block = 0; block < Cfg::head_blocks; ++block) {
#pragma HLS PIPELINE II=1
        queries.write(quantise_wide<Cfg>(read(kQuery, block, token, tokens, saturated)));
      }
    }
  }

  // [groups of keys][head_blocks][group]. Each key becomes a column of weights.
  void send_keys(int tokens, Stream<Block<Cfg>>& keys, bool& saturated) const {
#pragma HLS INLINE
  key_group:
    for (int first = 0; first < tokens; first += Cfg::group) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_groups
    key_block:
      for (int block = 0; block < Cfg::head_blocks; ++block) {
      key_token:
        for (int key = 0; key < Cfg::group; ++key) {
#pragma HLS PIPELINE II=1
          keys.write(quantise_wide<Cfg>(read(kKey, block, first + key, tokens, saturated)));
        }
      }
    }
  }

  // [blocks of keys][padded_head]. P . V sums over keys, so V is transposed on its way out.
  void send_values(int tokens, Stream<Block<Cfg>>& values, Stream<KeyTags<Cfg>>& key_tags,
                   bool& saturated) const {
#pragma HLS INLINE
  value_keys:
    for (int first = 0; first < tokens; first += Cfg::rows) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_blocks
      const KeyTags<Cfg> tags = tag_keys(first, tokens, saturated);
      key_tags.write(tags);
    value_block:
      for (int block = 0; block < Cfg::head_blocks; ++block) {
        transpose_values(block, first, tokens, tags, values, saturated);
      }
    }
  }

 private:
  enum Part { kQuery, kKey, kValue };

  // Tokens past the last read as zeros, which fill up the last block of keys.
  WideBlock<Cfg> read(Part part, int block, int token, int tokens, bool& saturated) const {
#pragma HLS INLINE
    const int index = part * Cfg::head_blocks + block;
    if (token >= tokens) return zero_wide<Cfg>();
    return sums_.read(index, token, biases_[index], saturated);
  }

  // A key's exponent serves its whole head, so it is the largest that any of its blocks needs.
  KeyTags<Cfg> tag_keys(int first, int tokens, bool& saturated) const {
#pragma HLS INLINE
    KeyTags<Cfg> tags;
#pragma HLS ARRAY_PARTITION variable=tags.lane complete
    int shift = 0;
  peak_key:
    for (int key = 0; key < Cfg::rows; ++key) {
    peak_block:
      for (int block = 0; block < Cfg::head_blocks; ++block) {
#pragma HLS PIPELINE II=1
        const Magnitude peak = peak_of(read(kValue, block, first + key, tokens, saturated));
        shift = max_of(block == 0 ? 0 : shift, narrowing_shift(peak));
        tags.lane[key] = {shift - Cfg::fraction_bits, first + key < tokens ? 0 : Cfg::tokens};
      }
    }
    return tags;
  }

  void transpose_values(int block, int first, int tokens, const KeyTags<Cfg>& tags,
                        Stream<Block<Cfg>>& values, bool& saturated) const {
#pragma HLS INLINE
    ValueSquare<Cfg> square;
  fill_row:
    for (int key = 0; key < Cfg::rows; ++key) {
#pragma HLS PIPELINE II=1
      const WideBlock<Cfg> row = read(kValue, block, first + key, tokens, saturated);
      square.put(key, narrow_block<Cfg>(row, tags.lane[key].value_exponent + Cfg::fraction_bits));
    }
    square.send_columns(values);
  }

  Accumulator<Cfg, Cfg::qkv_columns, Cfg::dim_blocks> sums_;
  WideBlock<Cfg> biases_[Cfg::qkv_blocks];
};

template <class Cfg, int Heads>
void split_qkv(int tokens, Stream<Products<Cfg>>& products, Stream<WideBlock<Cfg>>& biases,
               Stream<Block<Cfg>>& queries, Stream<Block<Cfg>>& keys, Stream<Block<Cfg>>& values,
               Stream<KeyTags<Cfg>>& key_tags, Stream<bool>& flag) {
  ProjectedHead<Cfg> projected;
  bool saturated = false;
each_head:
  for (int head = 0; head < Heads; ++head) {
    projected.gather(tokens, biases, products);
    projected.send_keys(tokens, keys, saturated);
    projected.send_values(tokens, values, key_tags, saturated);
    projected.send_queries(tokens, queries, saturated);
  }
  flag.write(saturated);
}

template <class Cfg, int Engine>
void project_qkv(int tokens, Stream<Block<Cfg>>& activations, Stream<Block<Cfg>>& weights,
                 Stream<WideBlock<Cfg>>& biases, Stream<Block<Cfg>>& queries,
                 Stream<Block<Cfg>>& keys, Stream<Block<Cfg>>& values,
                 Stream<KeyTags<Cfg>>& key_tags, Stream<bool>& flag) {
#pragma HLS DATAFLOW
  constexpr int heads = Cfg::heads_of(Engine);
  Stream<Products<Cfg>> products;
  ATTNFORGE_DEPTH(products, kLinkDepth);

  ATTNFORGE_STAGES(Cfg);
  ATTNFORGE_STAGE(qkv_gemm<Cfg, heads>(tokens, activations, weights, products));
  ATTNFORGE_STAGE(split_qkv<Cfg, heads>(tokens, products, biases, queries, keys, values, key_tags,
                                        flag));
}

}  // namespace attnforge

#endif
