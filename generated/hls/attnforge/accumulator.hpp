// Sums an array's products over the steps of a GEMM. They go in `cols` at a time and come out in
// blocks of `rows`, so the sums are stored in groups of whichever is more.
//
// Every pass revisits the sums. A loop over one pass's tokens never touches a sum twice, so those
// loops are pipelined on their own (LOOP_FLATTEN off), and need no DEPENDENCE claim.
#ifndef ATTNFORGE_ACCUMULATOR_HPP
#define ATTNFORGE_ACCUMULATOR_HPP

#include "systolic_gemm.hpp"

namespace attnforge {

// `Columns` sums for each token, each wide enough that `MaxSteps` terms cannot overflow it.
template <class Cfg, int Columns, int MaxSteps>
class Accumulator {
 public:
  static constexpr int tiles = ceil_div(Columns, Cfg::cols);

  Accumulator() {
#pragma HLS INLINE
#pragma HLS ARRAY_PARTITION variable=sums_ complete dim=3
#pragma HLS ARRAY_PARTITION variable=overflowed_ complete dim=3
  }

  // sum = round_shift(sum, rescale) + term, for one token and tile. Step 0 starts afresh.
  void add(int step, int tile, int token, int rescale, const Products<Cfg>& products) {
#pragma HLS INLINE
    constexpr int parts = Cfg::group / Cfg::cols;
  each_column:
    for (int c = 0; c < Cfg::cols; ++c) {
#pragma HLS UNROLL
      const Product<Cfg> product = products.lane[c];
      bool saturated = false;
      const Term term = align_term<Product<Cfg>::dot_bits>(product.dot, product.exponent,
                                                           Cfg::fraction_bits, saturated);
    each_part:
      for (int part = 0; part < parts; ++part) {
#pragma HLS UNROLL
        if (part == tile % parts) {
          Sum& sum = sums_[tile / parts][token][part * Cfg::cols + c];
          sum = (step == 0 ? Sum(0) : round_shift<sum_bits>(sum, rescale)) + term;
          bool& overflowed = overflowed_[tile / parts][token][part * Cfg::cols + c];
          overflowed = saturated || (step != 0 && overflowed);
        }
      }
    }
  }

  // Takes in all `MaxSteps` steps of one GEMM.
  void add_all(int tokens, Stream<Products<Cfg>>& products) {
#pragma HLS INLINE
  each_step:
    for (int step = 0; step < MaxSteps; ++step) {
    each_tile:
      for (int tile = 0; tile < tiles; ++tile) {
      each_token:
        for (int token = 0; token < tokens; ++token) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_FLATTEN off
#pragma HLS LOOP_TRIPCOUNT max=Cfg::tokens
          add(step, tile, token, 0, products.read());
        }
      }
    }
  }

  // One token's finished sums for a block of columns.
  WideBlock<Cfg> read(int block, int token, Overflows<Cfg>& overflows) const {
#pragma HLS INLINE
    constexpr int parts = Cfg::group / Cfg::rows;
    WideBlock<Cfg> wide;
  each_lane:
    for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
      Sum sum = 0;
      overflows.lane[i] = false;
    each_part:
      for (int part = 0; part < parts; ++part) {
#pragma HLS UNROLL
        if (part == block % parts) {
          sum = sums_[block / parts][token][part * Cfg::rows + i];
          overflows.lane[i] = overflowed_[block / parts][token][part * Cfg::rows + i];
        }
      }
      wide.lane[i] = leave_accumulator<sum_bits>(sum, overflows.lane[i]);
    }
    return wide;
  }

  // The same, where every sum counts.
  WideBlock<Cfg> read(int block, int token, bool& saturated) const {
#pragma HLS INLINE
    Overflows<Cfg> overflows;
    const WideBlock<Cfg> wide = read(block, token, overflows);
  each_lane:
    for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
      saturated |= overflows.lane[i];
    }
    return wide;
  }

  // The same, as the outputs of a linear layer.
  WideBlock<Cfg> read(int block, int token, const WideBlock<Cfg>& bias, bool& saturated) const {
#pragma HLS INLINE
    WideBlock<Cfg> wide = read(block, token, saturated);
  each_lane:
    for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
      wide.lane[i] = add_bias(wide.lane[i], bias.lane[i], saturated);
    }
    return wide;
  }

 private:
  static constexpr int sum_bits = kTermBits + growth_bits(MaxSteps);
  static_assert(sum_bits < 63, "rounding a sum must fit a native integer");
  using Sum = Int<sum_bits>;

  Sum sums_[ceil_div(Columns, Cfg::group)][Cfg::tokens][Cfg::group];
  bool overflowed_[ceil_div(Columns, Cfg::group)][Cfg::tokens][Cfg::group];  // in any term
};

}  // namespace attnforge

#endif
