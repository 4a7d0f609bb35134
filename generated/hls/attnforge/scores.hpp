// Q K^T, for one head after another. K is the array's stationary weights, and the queries stream
// past each group of keys.
//
//   queries -> [replay] -> [score GEMM] -> [sum] -> scores
//                                ^ keys
#ifndef ATTNFORGE_SCORES_HPP
#define ATTNFORGE_SCORES_HPP

#include "accumulator.hpp"
#include "keys.hpp"
#include "streams.hpp"

namespace attnforge {

// Keeps a head's queries, and sends [head_blocks][queries] once for each group of keys.
template <class Cfg, int Heads>
void replay_queries(Extent extent, Stream<Block<Cfg>>& queries, Stream<Block<Cfg>>& replayed) {
  Block<Cfg> held[Cfg::head_blocks][Cfg::tokens];
#pragma HLS AGGREGATE variable=held
each_head:
  for (int head = 0; head < Heads; ++head) {
  store_query:
    for (int query = 0; query < extent.queries; ++query) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
    store_block:
      for (int block = 0; block < Cfg::head_blocks; ++block) {
#pragma HLS PIPELINE II=1
        held[block][query] = queries.read();
      }
    }
  each_sweep:
    for (int sweep = 0; sweep < Cfg::sweeps; ++sweep) {
    each_group:
      for (int first = 0; first < extent.keys; first += Cfg::group) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_groups
      send_block:
        for (int block = 0; block < Cfg::head_blocks; ++block) {
        send_query:
          for (int query = first_query_at<Cfg>(first); query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
            replayed.write(held[block][query]);
          }
        }
      }
    }
  }
}

template <class Cfg, int Heads>
void score_gemm(Extent extent, Stream<Block<Cfg>>& queries, Stream<Block<Cfg>>& keys,
                Stream<Products<Cfg>>& products) {
  constexpr int drop_every = Cfg::causal ? Cfg::head_blocks : 0;
  const int steps = ceil_div(extent.keys, Cfg::group) * Cfg::head_blocks;
each_sweep:
  for (int sweep = 0; sweep < Heads * Cfg::sweeps; ++sweep) {
    systolic_gemm<Cfg, Cfg::group, drop_every>(steps, extent.queries, queries, keys, products);
  }
}

template <class Cfg, int Heads>
void sum_scores(Extent extent, Stream<Products<Cfg>>& products, Stream<WideBlock<Cfg>>& scores,
                Stream<Overflows<Cfg>>& overflows) {
  constexpr int group_blocks = Cfg::group / Cfg::rows;
  Accumulator<Cfg, Cfg::group, Cfg::head_blocks> sums;
each_sweep:
  for (int sweep = 0; sweep < Heads * Cfg::sweeps; ++sweep) {
  each_block:
    for (int block = 0; block < ceil_div(extent.keys, Cfg::rows); ++block) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_blocks
      const int queries = extent.queries - first_query_at<Cfg>(block * Cfg::rows);
      if (block % group_blocks == 0) sums.add_all(queries, products);
    each_query:
      for (int query = 0; query < queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
        Overflows<Cfg> overflowed;
        scores.write(sums.read(block % group_blocks, query, overflowed));
        overflows.write(overflowed);
      }
    }
  }
}

// For each head:
//
//   queries  [queries][head_blocks]
//   keys     [sweeps][groups of keys][head_blocks][group]   the last group is filled up with zeros
//   scores   [sweeps][blocks of keys][queries]              less the queries that skip a block
//
// `overflows` goes along with the scores, to the stage that knows which of them are hidden.
template <class Cfg, int Heads>
void compute_scores(Extent extent, Stream<Block<Cfg>>& queries, Stream<Block<Cfg>>& keys,
                    Stream<WideBlock<Cfg>>& scores, Stream<Overflows<Cfg>>& overflows) {
#pragma HLS DATAFLOW
  Stream<Block<Cfg>> replayed;
  Stream<Products<Cfg>> products;
  ATTNFORGE_DEPTH(replayed, kLinkDepth);
  ATTNFORGE_DEPTH(products, kLinkDepth);

  ATTNFORGE_STAGES(Cfg);
  ATTNFORGE_STAGE(replay_queries<Cfg, Heads>(extent, queries, replayed));
  ATTNFORGE_STAGE(score_gemm<Cfg, Heads>(extent, replayed, keys, products));
  ATTNFORGE_STAGE(sum_scores<Cfg, Heads>(extent, products, scores, overflows));
}

}  // namespace attnforge

#endif
