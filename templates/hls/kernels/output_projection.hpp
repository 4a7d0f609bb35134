// From the heads' context to the output. Each head is multiplied in as soon as it is ready, while
// the engines work on the next ones.
#ifndef ATTNFORGE_OUTPUT_PROJECTION_HPP
#define ATTNFORGE_OUTPUT_PROJECTION_HPP

#include "accumulator.hpp"
#include "streams.hpp"

namespace attnforge {

// Gives [heads][head_blocks][tokens].
template <class Cfg>
void merge_heads(int tokens, Stream<Block<Cfg>> (&context)[Cfg::engines],
                 Stream<Block<Cfg>>& merged) {
each_head:
  for (int head = 0; head < Cfg::heads; ++head) {
  each_block:
    for (int i = 0; i < Cfg::head_blocks * tokens; ++i) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::head_context
      merged.write(read_from(context, head % Cfg::engines));
    }
  }
}

template <class Cfg>
void output_gemm(int tokens, Stream<Block<Cfg>>& context, Stream<Block<Cfg>>& weights,
                 Stream<Products<Cfg>>& products) {
  systolic_gemm<Cfg, Cfg::padded_dim>(Cfg::context_blocks, tokens, context, weights, products);
}

// Gives [tokens][dim_blocks].
template <class Cfg>
void sum_output(int tokens, Stream<Products<Cfg>>& products, Stream<WideBlock<Cfg>>& biases,
                Stream<WideBlock<Cfg>>& rows, Stream<bool>& flag) {
  Accumulator<Cfg, Cfg::padded_dim, Cfg::context_blocks> sums;
  WideBlock<Cfg> bias[Cfg::dim_blocks];
#pragma HLS AGGREGATE variable=bias
  bool saturated = false;

  sums.add_all(tokens, products);
  fill_from(biases, bias);
each_token:
  for (int token = 0; token < tokens; ++token) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
  each_block:
    for (int block = 0; block < Cfg::dim_blocks; ++block) {
#pragma HLS PIPELINE II=1
      rows.write(sums.read(block, token, bias[block], saturated));
    }
  }
  flag.write(saturated);
}

template <class Cfg>
void project_output(int tokens, Stream<Block<Cfg>>& context, Stream<Block<Cfg>>& weights,
                    Stream<WideBlock<Cfg>>& biases, Stream<WideBlock<Cfg>>& rows,
                    Stream<bool>& flag) {
#pragma HLS DATAFLOW
  Stream<Products<Cfg>> products;
  ATTNFORGE_DEPTH(products, kLinkDepth);

  ATTNFORGE_STAGES(Cfg);
  ATTNFORGE_STAGE(output_gemm<Cfg>(tokens, context, weights, products));
  ATTNFORGE_STAGE(sum_output<Cfg>(tokens, products, biases, rows, flag));
}

}  // namespace attnforge

#endif
