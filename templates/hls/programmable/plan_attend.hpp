// `attend`, as orders. For each span of each head: the scores of its page of keys, their weights,
// the sum of their values, and after a query's last span, its result.
//
// The weights of a page's squares wait in the first columns of the block buffer, and a gradient's
// probabilities in the first columns of the wide buffer. The compiler leaves those free.
#ifndef ATTNFORGE_PROGRAMMABLE_PLAN_ATTEND_HPP
#define ATTNFORGE_PROGRAMMABLE_PLAN_ATTEND_HPP

#include "plan_stores.hpp"

namespace attnforge {
namespace programmable {

// A span with no keys still takes one square, to give its queries their zeros.
template <class Cfg>
int squares_of(const isa::Span& span) {
#pragma HLS INLINE
  return max_of(1, ceil_div(span.keys, Cfg::rows));
}

template <class Cfg>
int keys_in(const isa::Span& span, int square) {
#pragma HLS INLINE
  return min_of(Cfg::rows, span.keys - square * Cfg::rows);
}

// Where one of a span's squares lies in one of the head's columns of a tensor.
template <class Cfg>
std::uint32_t square_at(const isa::Attend& head, std::uint32_t tensor, const isa::Span& span,
                        int block, int square) {
#pragma HLS INLINE
  return tensor + block * head.stride + (span.key_square + square) * Cfg::square_lines;
}

// `second` asks for a gradient's second scores, whose queries follow the first ones.
template <class Cfg>
void plan_scores(const isa::Attend& head, const isa::Span& span, bool second,
                 Stream<Order>& orders) {
#pragma HLS INLINE
  const int squares = squares_of<Cfg>(span);
  Operation scores = operation_on(Operation::Unit::array, span.first_query, span.queries);
  scores.array.source_column = head.query_column + (second ? head.head_blocks : 0);
  scores.array.steps = head.head_blocks;
  scores.array.width = squares * Cfg::rows;
  issue(orders, scores);

  const std::uint32_t tensor = second ? head.second_keys : head.keys;
each_block:
  for (int block = 0; block < head.head_blocks; ++block) {
  each_square:
    for (int square = 0; square < squares; ++square) {
#pragma HLS PIPELINE II=1
      const int keys = keys_in<Cfg>(span, square);
      const std::uint32_t address = square_at<Cfg>(head, tensor, span, block, square);
      issue(orders, from_work(Transfer::Form::square, address, 1 + keys, keys));
    }
  }
}

// What the lanes do for one square of a micro-op.
inline VectorOperation weighing(const isa::Attend& head, const isa::Expansion& expansion,
                                const isa::MicroOp& op, const isa::Span& span, int square) {
#pragma HLS INLINE
  using Vector = VectorOperation;
  Vector vector = {};
  vector.sum_column = vector.block_column = vector.wide_column = vector.wide_source = square;
  vector.from_sums = op.takes_scores;
  vector.masked = op.takes_scores && span.masked;
  vector.has_gains = op.takes_value_exponents;
  vector.has_offsets = head.by_key && op.statistic != isa::Statistic::none;

  if (op.source == isa::Source::memory) vector.addend = Vector::Addend::memory;
  if (op.statistic == isa::Statistic::log_sum) {
    vector.addend = head.by_key ? Vector::Addend::offsets : Vector::Addend::minus_log_sum;
  } else if (op.statistic == isa::Statistic::total) {
    vector.addend = head.by_key ? Vector::Addend::offsets : Vector::Addend::minus_total;
  }

  if (op.apply == isa::Apply::exp) {
    vector.function = Vector::Function::probability;
  } else if (op.apply == isa::Apply::log_feature) {
    vector.multiplier = Vector::Multiplier::log2e;
    vector.function = Vector::Function::log_feature;
  } else if (op.apply == isa::Apply::times_page) {
    vector.multiplier = Vector::Multiplier::wide;
  } else if (op.apply == isa::Apply::fold) {
    vector.multiplier = Vector::Multiplier::fold;
    vector.narrowing = Vector::Narrowing::folded;
  }

  if (op.epilogue == isa::Epilogue::softmax) {
    vector.narrowing = Vector::Narrowing::softmax;
    if (span.first && square == 0) {
      vector.opening = expansion.keeps_maxima ? Vector::Opening::sum : Vector::Opening::row;
    }
  } else if (op.epilogue == isa::Epilogue::page_of_factors) {
    vector.gather = isa::Gather::factors;
    vector.to_wide = true;
  } else if (op.epilogue == isa::Epilogue::memory) {
    vector.output = Vector::Output::wide;
  }
  vector.to_blocks = !vector.to_wide && expansion.values != isa::Values::none;
  return vector;
}

template <class Cfg>
void plan_weights(Context<Cfg>& context, const isa::Attend& head, const isa::Expansion& expansion,
                  const isa::MicroOp& op, const isa::Span& span, Stream<Order>& orders) {
#pragma HLS INLINE
  using Form = Transfer::Form;
each_square:
  for (int square = 0; square < squares_of<Cfg>(span); ++square) {
#pragma HLS PIPELINE II=6  // the orders below share one stream
    Operation operation = operation_on(Operation::Unit::vector, span.first_query, span.queries);
    VectorOperation& vector = operation.vector = weighing(head, expansion, op, span, square);
    vector.empty_slots = Cfg::rows - keys_in<Cfg>(span, square);
    issue(orders, operation);

    if (vector.has_gains) {
      issue(orders, from_work(Form::bytes, square_at<Cfg>(head, head.values, span, 0, square), 1));
    }
    if (vector.has_offsets) {
      const bool of_totals = op.statistic == isa::Statistic::total;
      const std::uint32_t scalars = head.statistics + (of_totals ? head.stride : 0);
      const int offset = (span.key_square + square) * isa::kWideLines;
      issue(orders, from_work(Form::wide, scalars + offset, isa::kWideLines));
    }
    if (vector.masked) {
      const int lines = ceil_div(span.queries, isa::kMaskQueries);
      issue(orders, from_work(Form::bytes, span.operands + square * lines, lines));
    }
    if (vector.addend == VectorOperation::Addend::memory) {
      const int lines = span.queries * isa::kWideLines;
      issue(orders, from_work(Form::wide, head.keys + span.operands + square * lines, lines));
    }
    if (vector.output != VectorOperation::Output::none) {
      const std::uint32_t column = head.address + span.output_offset + square * head.result_stride;
      plan_wide_store(context, column, span.first_query, span.queries, orders);
    }
  }
}

template <class Cfg>
void plan_values(const isa::Attend& head, const isa::Expansion& expansion, const isa::Span& span,
                 Stream<Order>& orders) {
#pragma HLS INLINE
  const int squares = squares_of<Cfg>(span);
  Operation sum = operation_on(Operation::Unit::array, span.first_query, span.queries);
  sum.array.steps = squares;
  sum.array.width = head.head_blocks * Cfg::rows;
  sum.array.to_context = true;
  sum.array.continues = !span.first;
  sum.array.rescales = expansion.divides;
  issue(orders, sum);

each_square:
  for (int square = 0; square < squares; ++square) {
  each_block:
    for (int block = 0; block < head.head_blocks; ++block) {
#pragma HLS PIPELINE II=1
      const int keys = keys_in<Cfg>(span, square);
      const std::uint32_t address = square_at<Cfg>(head, head.values, span, block, square);
      // V's exponents are already in the weights.
      issue(orders, expansion.values == isa::Values::plain
                        ? from_work(Transfer::Form::square, address, Cfg::square_lines, Cfg::rows)
                        : from_work(Transfer::Form::transposed, address + 1, keys, keys));
    }
  }
}

template <class Cfg>
void plan_result(Context<Cfg>& context, const isa::Attend& head, const isa::Expansion& expansion,
                 const isa::Span& span, Stream<Order>& orders) {
#pragma HLS INLINE
  using Vector = VectorOperation;
each_block:
  for (int block = 0; block < head.head_blocks; ++block) {
#pragma HLS PIPELINE II=2  // an operation and a store
    Operation operation = operation_on(Operation::Unit::vector, span.first_query, span.queries);
    Vector& vector = operation.vector;
    vector.from_sums = true;
    vector.sum_column = Cfg::panel_squares + block;
    vector.adds_wide = head.result == isa::Result::sum;
    if (expansion.divides) vector.multiplier = Vector::Multiplier::row_sum;
    vector.to_wide = vector.adds_wide || head.result == isa::Result::wide;
    vector.to_blocks = head.result == isa::Result::blocks;
    vector.wide_source = vector.wide_column = vector.block_column = head.result_column + block;
    if (head.result == isa::Result::memory) vector.output = Vector::Output::wide;
    issue(orders, operation);

    if (head.result == isa::Result::memory) {
      const std::uint32_t column = head.address + block * head.result_stride;
      plan_wide_store(context, column, span.first_query, span.queries, orders);
    }
  }
}

template <class Cfg>
void plan_span(Context<Cfg>& context, const isa::Attend& head, const isa::Span& span,
               Stream<Order>& orders) {
#pragma HLS INLINE
  const isa::Expansion expansion = isa::expand(head.weighting);
each_micro_op:
  for (int at = expansion.prepares ? 0 : 1; at < 2; ++at) {
    const isa::MicroOp op = at == 0 ? expansion.prepare : expansion.weigh;
    const bool second = op.source == isa::Source::second_scores;
    if (op.takes_scores) plan_scores<Cfg>(head, span, second, orders);
    plan_weights(context, head, expansion, op, span, orders);
  }
  if (expansion.values == isa::Values::none) return;
  plan_values<Cfg>(head, expansion, span, orders);
  if (span.last) plan_result(context, head, expansion, span, orders);
}

template <class Cfg>
void plan_attend(Context<Cfg>& context, const isa::Attend& attend, const isa::Record* schedule,
                 Stream<Order>& orders) {
#pragma HLS INLINE
  isa::Attend head = attend;  // the command as it would be with only one head
  int member = 0;             // of the group that shares K and V
each_head:
  for (int index = 0; index < attend.heads; ++index) {
    const isa::List list = isa::decode_list(schedule[context.tile.lists + head.first_list]);
    if (list.spans == 0) context.status |= isa::kBadSchedule;
  each_span:
    for (int at = 0; at < list.spans; ++at) {
      const isa::Span span = isa::decode_span(schedule[list.first_span + at]);
      if (span.queries == 0 || span.first_query + span.queries > context.tile.tokens ||
          span.keys > Cfg::panel) {
        context.status |= isa::kBadSchedule;
        return;
      }
      plan_span(context, head, span, orders);
    }

    head.first_list += attend.list_each_head;
    head.query_column += attend.head_blocks;
    head.result_column += attend.head_blocks;
    head.address += attend.head_blocks * attend.result_stride;
    if (++member == attend.group) {
      member = 0;
      head.keys += attend.head_blocks * attend.stride;
      head.values += attend.head_blocks * attend.stride;
    }
  }
}

}  // namespace programmable
}  // namespace attnforge

#endif
