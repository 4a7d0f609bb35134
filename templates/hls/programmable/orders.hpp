// What the sequencer tells the other stages. Only it knows commands, tiles and spans: it cuts them
// into transfers for the readers, operations for the compute stage and stores for the writers.
//
// Each stage takes its orders in the sequence of the program, and an operation is issued before
// the transfers that feed it and the stores that it feeds. So no stage can wait for something that
// the sequencer has yet to issue, and the depths of the streams decide only speed.
#ifndef ATTNFORGE_PROGRAMMABLE_ORDERS_HPP
#define ATTNFORGE_PROGRAMMABLE_ORDERS_HPP

#include "../attnforge/streams.hpp"
#include "config.hpp"
#include "isa.hpp"

namespace attnforge {
namespace programmable {

// One burst from each engine's memory, and what its lines are to be made into.
struct Transfer {
  enum class Form : std::uint8_t {
    end,
    // Columns for the array:
    weights,     // `count` squares of a product's stream, the first at `level` in its stack
    square,      // a square with `count` lines of mantissas, filled up with zeros
    transposed,  // `count` lines of V's mantissas, transposed
    // Operands for the vector lanes:
    wide,    // rows of wide values
    blocks,  // squares of blocks, made wide
    bytes,   // a byte in each lane: V's exponents, or a mask
    // For the writer:
    exponents,  // those of a square that a store will add to
  };

  Form form;
  bool from_weights;  // or else from the work memory
  std::uint8_t level;
  std::uint32_t count;
  std::uint32_t address;
  std::uint32_t lines;
};

// Sums `steps` columns of the block buffer against `width` columns of weights for each.
struct ArrayOperation {
  std::uint16_t source_column;
  std::uint16_t steps;
  std::uint16_t width;
  bool broadcasts;  // step k comes from engine k % engines, not from each engine's own bank
  bool to_context;  // the sums that last through a head, not the panel of scores or outputs
  bool continues;   // adds to the sums as they are
  bool rescales;    // shifts them first, as the softmax of each step asked
};

// Sends one column through the lanes:
//   sums + addend + wide buffer -> multiplier -> function -> gain -> + offset -> gather -> sinks
struct VectorOperation {
  enum class Addend : std::uint8_t {
    none, offsets, memory, log_sum, minus_log_sum, minus_total, minus_mean
  };
  enum class Multiplier : std::uint8_t { none, wide, rotation, norm, row_sum, fold, log2e };
  enum class Function : std::uint8_t { none, activation, log_feature, probability };
  enum class Narrowing : std::uint8_t { own, shared, folded, softmax };
  enum class Opening : std::uint8_t { none, row, sum };  // what a softmax forgets first
  enum class Output : std::uint8_t { none, wide, blocks };

  // Operands of the whole column, which arrive in this order. Gains are gamma, V's exponents, or
  // the bias that follows a rotation. Offsets are added last, unless they are the addend.
  bool has_gains;
  bool has_offsets;

  bool from_sums;
  std::uint16_t sum_column;
  Addend addend;
  bool adds_wide;
  std::uint16_t wide_source;
  Multiplier multiplier;
  Function function;
  isa::Activation activation;

  std::uint8_t empty_slots;  // the last lanes, which hold no key
  bool masked;

  isa::Gather gather;
  bool first_column;  // starts the gathering afresh
  Narrowing narrowing;
  Opening opening;

  bool to_wide;
  std::uint16_t wide_column;
  bool to_blocks;
  std::uint16_t block_column;
  Output output;
};

struct NormConstants {
  std::uint16_t width;
  std::int64_t epsilon;
  bool centres;
};

struct Operation {
  // `norm` turns each token's moments into its mean and its inverse deviation.
  enum class Unit : std::uint8_t { end, array, vector, norm };

  Unit unit;
  std::uint16_t first_token;
  std::uint16_t tokens;
  ArrayOperation array;
  VectorOperation vector;
  NormConstants norm;
};

// Where the results of `count` tokens go in each engine's work memory.
struct Store {
  // Blocks and scalars stay within the square at `address`.
  enum class Form : std::uint8_t { end, wide, blocks, scalars, dropped };

  Form form;
  std::uint8_t first_slot;  // above 0, the reader supplies the square's earlier exponents
  std::uint16_t count;
  std::uint32_t address;
};

// Any of the three, as it leaves the sequencer.
struct Order {
  enum class To : std::uint8_t { everyone, readers, compute, writers };

  To to;
  Transfer transfer;
  Operation operation;
  Store store;
};

// An order with nothing in it ends every stage.
inline void issue_end(Stream<Order>& orders) {
#pragma HLS INLINE
  orders.write(Order());
}

inline void issue(Stream<Order>& orders, const Transfer& transfer) {
#pragma HLS INLINE
  orders.write({Order::To::readers, transfer, {}, {}});
}

inline void issue(Stream<Order>& orders, const Operation& operation) {
#pragma HLS INLINE
  orders.write({Order::To::compute, {}, operation, {}});
}

inline void issue(Stream<Order>& orders, const Store& store) {
#pragma HLS INLINE
  orders.write({Order::To::writers, {}, {}, store});
}

inline Transfer from_work(Transfer::Form form, std::uint32_t address, int lines, int count = 0) {
#pragma HLS INLINE
  return {form, false, 0, std::uint32_t(count), address, std::uint32_t(lines)};
}

inline Operation operation_on(Operation::Unit unit, int first_token, int tokens) {
#pragma HLS INLINE
  return {unit, std::uint16_t(first_token), std::uint16_t(tokens), {}, {}, {}};
}

// The engines run in step, so they all get the same transfers and stores.
template <class Cfg>
void dispatch(Stream<Order>& orders, Stream<Transfer> (&transfers)[Cfg::engines],
              Stream<Operation>& operations, Stream<Store> (&stores)[Cfg::engines]) {
  bool ended = false;
each_order:
  while (!ended) {
#pragma HLS PIPELINE II=1
    const Order order = orders.read();
    ended = order.to == Order::To::everyone;
    if (ended || order.to == Order::To::compute) operations.write(order.operation);
  each_engine:
    for (int e = 0; e < Cfg::engines; ++e) {
#pragma HLS UNROLL
      if (ended || order.to == Order::To::readers) transfers[e].write(order.transfer);
      if (ended || order.to == Order::To::writers) stores[e].write(order.store);
    }
  }
}

}  // namespace programmable
}  // namespace attnforge

#endif
