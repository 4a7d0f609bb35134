// The stage that owns every buffer. It calls each of its three loops from one place, so there is
// one copy of each in the hardware, and it runs them one after another.
#ifndef ATTNFORGE_PROGRAMMABLE_COMPUTE_HPP
#define ATTNFORGE_PROGRAMMABLE_COMPUTE_HPP

#include "array_loop.hpp"
#include "vector_loop.hpp"

namespace attnforge {
namespace programmable {

template <class Cfg>
void run_norm_rows(int tokens, const NormConstants& norm, Buffers<Cfg>& buffers) {
each_token:
  for (int token = 0; token < tokens; ++token) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::token_tile
    buffers.norm_rows[token] = norm_row<Cfg>(buffers.moments[token], norm);
  }
}

template <class Cfg>
void compute(Stream<Operation>& operations, Stream<Block<Cfg>> (&columns)[Cfg::engines],
             Stream<WideBlock<Cfg>> (&operands)[Cfg::engines],
             Stream<Result<Cfg>> (&results)[Cfg::engines], Stream<bool>& flag) {
  // Static, because a fence can come between any two commands.
  static Buffers<Cfg> buffers;
#pragma HLS ARRAY_PARTITION variable=buffers.blocks complete dim=1
#pragma HLS ARRAY_PARTITION variable=buffers.wide complete dim=1
#pragma HLS ARRAY_PARTITION variable=buffers.sums complete dim=1
#pragma HLS ARRAY_PARTITION variable=buffers.sums complete dim=4
#pragma HLS ARRAY_PARTITION variable=buffers.softmax_rows complete dim=1
#pragma HLS ARRAY_PARTITION variable=buffers.rescales complete dim=1
#pragma HLS ARRAY_PARTITION variable=buffers.peak_shifts complete dim=1
#pragma HLS ARRAY_PARTITION variable=buffers.totals complete dim=1
#pragma HLS AGGREGATE variable=buffers.blocks
#pragma HLS AGGREGATE variable=buffers.wide
#pragma HLS AGGREGATE variable=buffers.sums

  bool saturated = false;
  bool ended = false;
each_operation:
  while (!ended) {
    const Operation operation = operations.read();
    if (operation.unit == Operation::Unit::array) {
      run_arrays(operation, columns, buffers);
    } else if (operation.unit == Operation::Unit::vector) {
      run_vectors(operation, operands, buffers, results, saturated);
    } else if (operation.unit == Operation::Unit::norm) {
      if (Cfg::has_norm) run_norm_rows(operation.tokens, operation.norm, buffers);
    } else {
      ended = true;
    }
  }
  flag.write(saturated);
}

}  // namespace programmable
}  // namespace attnforge

#endif
