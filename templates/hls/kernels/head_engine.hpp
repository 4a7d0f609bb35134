// softmax(Q K^T) V, for one head after another.
//
//   queries -> [compute_scores] -> [streaming_softmax] -> [compute_context] -> context
//                     ^ keys              ^ key tags             ^ values
//
// Each block of keys is used once, in order, so no queries x keys matrix is ever stored.
#ifndef ATTNFORGE_HEAD_ENGINE_HPP
#define ATTNFORGE_HEAD_ENGINE_HPP

#include "context.hpp"
#include "scores.hpp"

namespace attnforge {

// softmax_block for one query. Only a score that it sees can raise the flag.
template <class Cfg>
Block<Cfg> weigh_scores(SoftmaxRow<Cfg>& row, int query, const WideBlock<Cfg>& scores,
                        const Overflows<Cfg>& overflows, const KeyTags<Cfg>& tags, Rescale& rescale,
                        bool& saturated) {
#pragma HLS INLINE
  ValueExponents<Cfg> exponents;
  Visibility<Cfg> visible;
each_key:
  for (int key = 0; key < Cfg::rows; ++key) {
#pragma HLS UNROLL
    exponents.lane[key] = tags.lane[key].value_exponent;
    visible.lane[key] = query >= tags.lane[key].first_query;
    saturated |= visible.lane[key] && overflows.lane[key];
  }
  return softmax_block(row, scores, exponents, visible, rescale);
}

// Gives a probability block and a rescale for each score block, and then a factor for each query.
template <class Cfg, int Heads>
void streaming_softmax(Extent extent, Stream<WideBlock<Cfg>>& scores,
                       Stream<Overflows<Cfg>>& overflows, Stream<KeyTags<Cfg>>& key_tags,
                       Stream<Block<Cfg>>& probabilities, Stream<Rescale>& rescales,
                       Stream<Factor>& factors, Stream<bool>& flag) {
  SoftmaxRow<Cfg> rows[Cfg::tokens];
#pragma HLS AGGREGATE variable=rows
  bool saturated = false;
each_head:
  for (int head = 0; head < Heads; ++head) {
  each_block:
    for (int first = 0; first < extent.keys; first += Cfg::rows) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_blocks
      const KeyTags<Cfg> tags = key_tags.read();
    each_query:
      for (int query = first_query_at<Cfg>(first); query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_FLATTEN off
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
        SoftmaxRow<Cfg> row = first == 0 ? empty_softmax_row<Cfg>() : rows[query];
        Rescale rescale;
        probabilities.write(
            weigh_scores(row, query, scores.read(), overflows.read(), tags, rescale, saturated));
        rescales.write(rescale);
        rows[query] = row;
      }
    }
  each_factor:
    for (int query = 0; query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
      factors.write(softmax_factor(extent.keys == 0 ? empty_softmax_row<Cfg>() : rows[query]));
    }
  }
  flag.write(saturated);
}

template <class Cfg, int Engine, class Output>
void head_engine(Extent extent, Stream<Block<Cfg>>& queries, Stream<Block<Cfg>>& keys,
                 Stream<Block<Cfg>>& values, Stream<KeyTags<Cfg>>& key_tags,
                 Stream<Output>& context, Stream<bool>& flag) {
#pragma HLS DATAFLOW
  constexpr int heads = Cfg::heads_of(Engine);
  constexpr int bypass_depth = rescale_depth<Cfg>();

  Stream<WideBlock<Cfg>> scores;
  Stream<Overflows<Cfg>> overflows;
  Stream<Block<Cfg>> probabilities;
  Stream<Rescale> rescales;
  Stream<Factor> factors;
  Stream<bool> score_flag;
  ATTNFORGE_DEPTH(scores, kLinkDepth);
  ATTNFORGE_DEPTH(overflows, kLinkDepth);
  ATTNFORGE_DEPTH(probabilities, kLinkDepth);
  ATTNFORGE_DEPTH(rescales, bypass_depth);
  ATTNFORGE_DEPTH(factors, kLinkDepth);
  ATTNFORGE_DEPTH(score_flag, kSingleDepth);

  ATTNFORGE_STAGES(Cfg);
  ATTNFORGE_STAGE(compute_scores<Cfg, heads>(extent, queries, keys, scores, overflows));
  ATTNFORGE_STAGE(streaming_softmax<Cfg, heads>(extent, scores, overflows, key_tags, probabilities,
                                                rescales, factors, score_flag));
  ATTNFORGE_STAGE(compute_context<Cfg, heads>(extent, probabilities, rescales, values, factors,
                                              score_flag, context, flag));
}

}  // namespace attnforge

#endif
