// `product` and `map`, as orders: one vector operation for each column, and in a product, one
// array operation before each panel of them.
#ifndef ATTNFORGE_PROGRAMMABLE_PLAN_PIPELINE_HPP
#define ATTNFORGE_PROGRAMMABLE_PLAN_PIPELINE_HPP

#include "plan_stores.hpp"

namespace attnforge {
namespace programmable {

// Whether it adds blocks to a square that already has some, as each step of decoding does.
template <class Cfg>
bool appends(const isa::Pipeline& pipeline, const isa::Tile& tile) {
#pragma HLS INLINE
  return pipeline.store == isa::Store::blocks && tile.first_slot % Cfg::rows != 0;
}

// The part of a column's operation that products and maps share.
inline Operation column_operation(const isa::Pipeline& pipeline, const isa::Tile& tile,
                                  int column) {
#pragma HLS INLINE
  using Vector = VectorOperation;
  Operation operation = operation_on(Operation::Unit::vector, 0, tile.tokens);
  Vector& vector = operation.vector;
  vector.adds_wide = pipeline.combine == isa::Combine::add;
  if (pipeline.combine == isa::Combine::multiply) vector.multiplier = Vector::Multiplier::wide;
  if (pipeline.combine == isa::Combine::rotate) vector.multiplier = Vector::Multiplier::rotation;
  vector.wide_source = pipeline.wide_source + column;
  vector.gather = pipeline.gather;
  vector.first_column = column == 0;
  vector.to_wide = pipeline.to_wide;
  vector.wide_column = pipeline.wide_column + column;
  vector.to_blocks = pipeline.to_blocks;
  vector.block_column = pipeline.block_column + column;
  if (pipeline.store != isa::Store::none) vector.output = Vector::Output::wide;
  if (pipeline.store == isa::Store::blocks) vector.output = Vector::Output::blocks;
  return operation;
}

// A column's operation, the transfer of its operands if that has any lines, and its stores.
template <class Cfg>
void plan_column(Context<Cfg>& context, const isa::Pipeline& pipeline, int column,
                 const Operation& operation, const Transfer& operands, Stream<Order>& orders) {
#pragma HLS INLINE
  const std::uint32_t address = pipeline.address + column * pipeline.stride;
  if (appends<Cfg>(pipeline, context.tile)) {
    const int square = context.tile.first_slot / Cfg::rows;
    issue(orders, from_work(Transfer::Form::exponents, address + square * Cfg::square_lines, 1));
  }
  issue(orders, operation);
  if (operands.lines > 0) issue(orders, operands);

  if (pipeline.store == isa::Store::wide) {
    plan_wide_store(context, address, 0, context.tile.tokens, orders);
  } else if (pipeline.store == isa::Store::blocks) {
    plan_block_stores(context, address, orders);
  } else if (Cfg::has_log_sums && pipeline.store == isa::Store::scalars) {
    plan_scalar_stores(context, address, orders);
  }
}

inline Transfer column_operands(const isa::Pipeline& pipeline, int column, int lines) {
#pragma HLS INLINE
  const std::uint32_t address = pipeline.operands + column * lines;
  return {Transfer::Form::wide, true, 0, 0, address, std::uint32_t(lines)};
}

// The lines of a product's stream that come before a square. A stack's exponents all come first.
template <class Cfg>
std::uint32_t lines_before(std::uint32_t square) {
#pragma HLS INLINE
  return square * Cfg::weight_lines + (square + Cfg::stack - 1) / Cfg::stack * Cfg::stack;
}

template <class Cfg>
void plan_product(Context<Cfg>& context, const isa::Pipeline& pipeline,
                  const isa::Product& product, Stream<Order>& orders) {
#pragma HLS INLINE
  std::uint32_t square = 0;
  int phase = 0;  // the column within a rotation's period
each_column:
  for (int column = 0; column < pipeline.columns; ++column) {
    if (column % Cfg::panel_squares == 0) {
      const int across = min_of(Cfg::panel_squares, pipeline.columns - column);
      Operation sum = operation_on(Operation::Unit::array, 0, context.tile.tokens);
      sum.array.source_column = product.source_column;
      sum.array.steps = product.depth;
      sum.array.width = across * Cfg::rows;
      sum.array.broadcasts = true;
      issue(orders, sum);

      const int squares = across * product.depth;
      const std::uint32_t start = lines_before<Cfg>(square);
      issue(orders, Transfer{Transfer::Form::weights, true, std::uint8_t(square % Cfg::stack),
                             std::uint32_t(squares), product.weights + start,
                             lines_before<Cfg>(square + squares) - start});
      square += squares;
    }

    Operation operation = column_operation(pipeline, context.tile, column);
    VectorOperation& vector = operation.vector;
    vector.from_sums = true;
    vector.sum_column = column % Cfg::panel_squares;
    vector.has_offsets = true;
    vector.addend = VectorOperation::Addend::offsets;
    vector.wide_source = pipeline.wide_source + phase;
    vector.has_gains = Cfg::has_rotated_bias && product.rotated_bias;
    vector.activation = product.activation;
    if (product.activation != isa::Activation::none) {
      vector.function = VectorOperation::Function::activation;
    }
    const int lines = vector.has_gains ? 2 * isa::kWideLines : isa::kWideLines;
    plan_column(context, pipeline, column, operation, column_operands(pipeline, column, lines),
                orders);
    phase = phase + 1 == product.period ? 0 : phase + 1;
  }
}

// The tile's tokens in one column of the tensor that a map loads.
template <class Cfg>
Transfer load_of(const isa::Pipeline& pipeline, isa::Load load, const isa::Tile& tile, int column) {
#pragma HLS INLINE
  const std::uint32_t address = pipeline.address + column * pipeline.stride;
  if (load == isa::Load::wide) {
    return from_work(Transfer::Form::wide, address + tile.first_token * isa::kWideLines,
                     tile.tokens * isa::kWideLines);
  }
  return from_work(Transfer::Form::blocks,
                   address + tile.first_token / Cfg::rows * Cfg::square_lines,
                   tile.tokens + ceil_div(tile.tokens, Cfg::rows));
}

inline VectorOperation::Addend addend_of(isa::RowValue value) {
#pragma HLS INLINE
  using Addend = VectorOperation::Addend;
  if (value == isa::RowValue::log_sum) return Addend::log_sum;
  if (value == isa::RowValue::minus_log_sum) return Addend::minus_log_sum;
  return value == isa::RowValue::minus_sum ? Addend::minus_total : Addend::none;
}

template <class Cfg>
void plan_map(Context<Cfg>& context, const isa::Pipeline& pipeline, const isa::Map& map,
              Stream<Order>& orders) {
#pragma HLS INLINE
  using Vector = VectorOperation;
  const isa::Tile tile = context.tile;
  const bool takes_squares = map.load == isa::Load::blocks || pipeline.store == isa::Store::scalars;
  if (takes_squares && tile.first_token % Cfg::rows != 0) {
    context.status |= isa::kBadSchedule;
    return;
  }

each_column:
  for (int column = 0; column < pipeline.columns; ++column) {
    Operation operation = column_operation(pipeline, tile, column);
    Vector& vector = operation.vector;
    Transfer operands = {};
    if (map.normalise) {
      vector.has_gains = vector.has_offsets = vector.adds_wide = true;
      vector.addend = Vector::Addend::minus_mean;
      vector.multiplier = Vector::Multiplier::norm;
      operands = column_operands(pipeline, column, isa::kNormLines);
    } else if (map.load != isa::Load::none) {
      vector.addend = Vector::Addend::memory;
      operands = load_of<Cfg>(pipeline, map.load, tile, column);
    } else {
      vector.addend = addend_of(map.row_value);
    }
    if (map.share_exponent) vector.narrowing = Vector::Narrowing::shared;
    plan_column(context, pipeline, column, operation, operands, orders);
  }
}

// Follows a product or a map that has gathered moments.
inline void plan_norm(const isa::Pipeline& pipeline, const isa::Tile& tile, Stream<Order>& orders) {
#pragma HLS INLINE
  Operation operation = operation_on(Operation::Unit::norm, 0, tile.tokens);
  operation.norm.width = pipeline.norm_width;
  operation.norm.epsilon = pipeline.norm_epsilon;
  operation.norm.centres = pipeline.norm_centres;
  issue(orders, operation);
}

}  // namespace programmable
}  // namespace attnforge

#endif
