// P V, for one head after another. V is the array's stationary weights, and the queries'
// probabilities stream past each block of keys.
//
//   probabilities -> [context GEMM] -> [sum] -> context
//                          ^ values      ^ rescales, factors
#ifndef ATTNFORGE_CONTEXT_HPP
#define ATTNFORGE_CONTEXT_HPP

#include "accumulator.hpp"
#include "keys.hpp"
#include "softmax.hpp"
#include "streams.hpp"

namespace attnforge {

// Rescales go round the array, which gives a product only once later tokens have pushed it
// through. The second link covers the pipeline stages that synthesis adds to the array.
template <class Cfg>
constexpr int rescale_depth() {
  return Cfg::array_latency + 2 * kLinkDepth;
}

template <class Cfg, int Heads>
void context_gemm(Extent extent, Stream<Block<Cfg>>& probabilities, Stream<Block<Cfg>>& values,
                  Stream<Products<Cfg>>& products) {
  constexpr int drop_every = Cfg::causal ? Cfg::group / Cfg::rows : 0;
  const int steps = ceil_div(extent.keys, Cfg::rows);
each_head:
  for (int head = 0; head < Heads; ++head) {
    systolic_gemm<Cfg, Cfg::padded_head, drop_every>(steps, extent.queries, probabilities, values,
                                                     products);
  }
}

// One head's sums of values, and the order in which each kernel takes them.
template <class Cfg>
class Context {
 public:
  void gather(Extent extent, Stream<Products<Cfg>>& products, Stream<Rescale>& rescales) {
#pragma HLS INLINE
    Rescale rescale[Cfg::tokens];  // arrives once for a query, and serves all the tiles
  each_step:
    for (int step = 0; step < ceil_div(extent.keys, Cfg::rows); ++step) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_blocks
    each_tile:
      for (int tile = 0; tile < Sums::tiles; ++tile) {
      add_query:
        for (int query = first_query_at<Cfg>(step * Cfg::rows); query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_FLATTEN off
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
          if (tile == 0) rescale[query] = rescales.read();
          sums_.add(step, tile, query, rescale[query], products.read());
        }
      }
    }
  }

  // For a projection: [head_blocks][queries], rounded to blocks.
  void send(Extent extent, Stream<Factor>& factors, Stream<Block<Cfg>>& context,
            bool& saturated) const {
#pragma HLS INLINE
    Factor factor[Cfg::tokens];
#pragma HLS AGGREGATE variable=factor
  round_block:
    for (int block = 0; block < Cfg::head_blocks; ++block) {
    round_query:
      for (int query = 0; query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_FLATTEN off
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
        if (block == 0) factor[query] = factors.read();
        context.write(quantise_wide<Cfg>(read(extent, block, query, factor[query], saturated)));
      }
    }
  }

  // For a port: [queries][head_blocks], in full.
  void send(Extent extent, Stream<Factor>& factors, Stream<WideBlock<Cfg>>& context,
            bool& saturated) const {
#pragma HLS INLINE
    Factor factor = {0, 0};
  send_query:
    for (int query = 0; query < extent.queries; ++query) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
    send_block:
      for (int block = 0; block < Cfg::head_blocks; ++block) {
#pragma HLS PIPELINE II=1
        if (block == 0) factor = factors.read();
        context.write(read(extent, block, query, factor, saturated));
      }
    }
  }

 private:
  using Sums = Accumulator<Cfg, Cfg::padded_head, Cfg::key_blocks>;

  WideBlock<Cfg> read(Extent extent, int block, int query, Factor factor, bool& saturated) const {
#pragma HLS INLINE
    if (extent.keys == 0) return zero_wide<Cfg>();
    return scale_block<Cfg>(sums_.read(block, query, saturated), factor, saturated);
  }

  Sums sums_;
};

// As an engine's last stage, it also reports for the earlier ones.
template <class Cfg, int Heads, class Output>
void sum_context(Extent extent, Stream<Products<Cfg>>& products, Stream<Rescale>& rescales,
                 Stream<Factor>& factors, Stream<bool>& earlier_flag, Stream<Output>& context,
                 Stream<bool>& flag) {
  Context<Cfg> sums;
  bool saturated = false;
each_head:
  for (int head = 0; head < Heads; ++head) {
    sums.gather(extent, products, rescales);
    sums.send(extent, factors, context, saturated);
  }
  saturated |= earlier_flag.read();
  flag.write(saturated);
}

// For each head:
//
//   probabilities, rescales  [blocks of keys][queries]       less the queries that skip a block
//   values                   [blocks of keys][padded_head]
//   factors                  [queries]
template <class Cfg, int Heads, class Output>
void compute_context(Extent extent, Stream<Block<Cfg>>& probabilities, Stream<Rescale>& rescales,
                     Stream<Block<Cfg>>& values, Stream<Factor>& factors,
                     Stream<bool>& earlier_flag, Stream<Output>& context, Stream<bool>& flag) {
#pragma HLS DATAFLOW
  Stream<Products<Cfg>> products;
  ATTNFORGE_DEPTH(products, kLinkDepth);

  ATTNFORGE_STAGES(Cfg);
  ATTNFORGE_STAGE(context_gemm<Cfg, Heads>(extent, probabilities, values, products));
  ATTNFORGE_STAGE(
      sum_context<Cfg, Heads>(extent, products, rescales, factors, earlier_flag, context, flag));
}

}  // namespace attnforge

#endif
