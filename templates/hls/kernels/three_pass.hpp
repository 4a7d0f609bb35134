// A head engine that also gives its probabilities. It computes each head's scores three times
// rather than store them: for each row's maximum, for its sum and context, and for the output.
#ifndef ATTNFORGE_THREE_PASS_HPP
#define ATTNFORGE_THREE_PASS_HPP

#include "head_engine.hpp"
#include "probability.hpp"

namespace attnforge {

template <class Cfg>
class ThreePassSoftmax {
 public:
  ThreePassSoftmax() {
#pragma HLS INLINE
#pragma HLS AGGREGATE variable=tags_
#pragma HLS AGGREGATE variable=rows_
  }

  // The first two passes share one loop, and so their hardware. The second starts from the first's
  // maxima, so nothing is rescaled.
  void weigh(Extent extent, Stream<WideBlock<Cfg>>& scores, Stream<Overflows<Cfg>>& overflows,
             Stream<KeyTags<Cfg>>& key_tags, Stream<Block<Cfg>>& probabilities,
             Stream<Rescale>& rescales, bool& saturated) {
#pragma HLS INLINE
  each_pass:
    for (int pass = 0; pass < 2; ++pass) {
    weigh_block:
      for (int block = 0; block < ceil_div(extent.keys, Cfg::rows); ++block) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_blocks
        if (pass == 0) tags_[block] = key_tags.read();
        const KeyTags<Cfg> tags = tags_[block];
      weigh_query:
        for (int query = first_query_at<Cfg>(block * Cfg::rows); query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_FLATTEN off
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
          SoftmaxRow<Cfg> row = pass == 0 && block == 0 ? empty_softmax_row<Cfg>() : rows_[query];
          if (block == 0) row.sum = 0;
          Rescale rescale;
          const Block<Cfg> weights =
              weigh_scores(row, query, scores.read(), overflows.read(), tags, rescale, saturated);
          rows_[query] = row;
          if (pass == 1) {
            probabilities.write(weights);
            rescales.write(rescale);
          }
        }
      }
    }
  }

  void close_rows(Extent extent, Stream<Factor>& factors) {
#pragma HLS INLINE
  close_query:
    for (int query = 0; query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
      const SoftmaxRow<Cfg> row = extent.keys == 0 ? empty_softmax_row<Cfg>() : rows_[query];
      factors.write(softmax_factor(row));
      minus_log_sums_[query] = negate(log_sum(row));
    }
  }

  // [blocks of keys][queries], with zeros for the queries that skip a block.
  void send_attentions(Extent extent, Stream<WideBlock<Cfg>>& scores,
                       Stream<Overflows<Cfg>>& overflows, Stream<WideBlock<Cfg>>& attentions,
                       bool& saturated) const {
#pragma HLS INLINE
  send_block:
    for (int block = 0; block < ceil_div(extent.keys, Cfg::rows); ++block) {
#pragma HLS LOOP_TRIPCOUNT max=Cfg::key_blocks
      const KeyTags<Cfg> tags = tags_[block];
    send_query:
      for (int query = 0; query < extent.queries; ++query) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
        WideBlock<Cfg> row = zero_wide<Cfg>();
        if (query >= first_query_at<Cfg>(block * Cfg::rows)) {
          row = scores.read();
          overflows.read();  // the same as in the passes before
        }
      send_key:
        for (int key = 0; key < Cfg::rows; ++key) {
#pragma HLS UNROLL
          const bool visible = query >= tags.lane[key].first_query;
          const Wide score = visible ? row.lane[key] : Wide(0);
          const Wide exponent = add_bias(score, minus_log_sums_[query], saturated);
          row.lane[key] = visible ? probability<Cfg>(exponent) : Wide(0);
        }
        attentions.write(row);
      }
    }
  }

 private:
  KeyTags<Cfg> tags_[Cfg::key_blocks];
  SoftmaxRow<Cfg> rows_[Cfg::tokens];
  Wide minus_log_sums_[Cfg::tokens];
};

template <class Cfg, int Heads>
void three_pass_softmax(Extent extent, Stream<WideBlock<Cfg>>& scores,
                        Stream<Overflows<Cfg>>& overflows, Stream<KeyTags<Cfg>>& key_tags,
                        Stream<Block<Cfg>>& probabilities, Stream<Rescale>& rescales,
                        Stream<Factor>& factors, Stream<WideBlock<Cfg>>& attentions,
                        Stream<bool>& flag) {
  ThreePassSoftmax<Cfg> softmax;
  bool saturated = false;
each_head:
  for (int head = 0; head < Heads; ++head) {
    softmax.weigh(extent, scores, overflows, key_tags, probabilities, rescales, saturated);
    softmax.close_rows(extent, factors);
    softmax.send_attentions(extent, scores, overflows, attentions, saturated);
  }
  flag.write(saturated);
}

template <class Cfg, int Engine>
void three_pass_engine(Extent extent, Stream<Block<Cfg>>& queries, Stream<Block<Cfg>>& keys,
                       Stream<Block<Cfg>>& values, Stream<KeyTags<Cfg>>& key_tags,
                       Stream<WideBlock<Cfg>>& context, Stream<WideBlock<Cfg>>& attentions,
                       Stream<bool>& flag) {
#pragma HLS DATAFLOW
  constexpr int heads = Cfg::heads_of(Engine);
  constexpr int bypass_depth = rescale_depth<Cfg>();

  Stream<WideBlock<Cfg>> scores;
  Stream<Overflows<Cfg>> overflows;
  Stream<Block<Cfg>> probabilities;
  Stream<Rescale> rescales;
  Stream<Factor> factors;
  Stream<bool> softmax_flag;
  ATTNFORGE_DEPTH(scores, kLinkDepth);
  ATTNFORGE_DEPTH(overflows, kLinkDepth);
  ATTNFORGE_DEPTH(probabilities, kLinkDepth);
  ATTNFORGE_DEPTH(rescales, bypass_depth);
  ATTNFORGE_DEPTH(factors, kLinkDepth);
  ATTNFORGE_DEPTH(softmax_flag, kSingleDepth);

  ATTNFORGE_STAGES(Cfg);
  ATTNFORGE_STAGE(compute_scores<Cfg, heads>(extent, queries, keys, scores, overflows));
  ATTNFORGE_STAGE(three_pass_softmax<Cfg, heads>(extent, scores, overflows, key_tags,
                                                 probabilities, rescales, factors, attentions,
                                                 softmax_flag));
  ATTNFORGE_STAGE(compute_context<Cfg, heads>(extent, probabilities, rescales, values, factors,
                                              softmax_flag, context, flag));
}

}  // namespace attnforge

#endif
