// A norm's row statistics. The sums are exact, so they do not depend on order or on engines.
#ifndef ATTNFORGE_PROGRAMMABLE_NORM_HPP
#define ATTNFORGE_PROGRAMMABLE_NORM_HPP

#include "lanes.hpp"
#include "orders.hpp"

namespace attnforge {
namespace programmable {

struct Moments {
  // Also holds the width of a row.
  static constexpr int count_bits = growth_bits(kWidestNorm + 1) + 1;
  static constexpr int sum_bits = kWideBits + count_bits;
  static constexpr int square_bits = 2 * kWideBits + count_bits;

  Int<sum_bits> sum;
  Int<square_bits> squares;
};

struct NormRow {
  Wide mean;
  Factor inverse_deviation;
};

// Adds a block of `mantissas` * 2^shift, which an 18 x 18 multiplier can square.
template <class Cfg>
void add_moments(Moments& moments, const WideBlock<Cfg>& mantissas, int shift) {
#pragma HLS INLINE
  constexpr int block_bits = 2 * kFactorBits + growth_bits(Cfg::rows);
  Int<kFactorBits + growth_bits(Cfg::rows)> sum = 0;
  Int<block_bits> squares = 0;
each_lane:
  for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
    const Int<kFactorBits> mantissa = mantissas.lane[i];
    sum += mantissa;
    squares += Int<2 * kFactorBits>(mantissa) * mantissa;
  }
  moments.sum += shift_left<Moments::sum_bits>(sum, shift);
  moments.squares += shift_left<Moments::square_bits>(squares, 2 * shift);
}

// 1 / sigma = width / sqrt(width * sum(x^2) - sum(x)^2 + width^2 * eps). An RMS norm is the same
// with a sum of zero.
template <class Cfg>
NormRow norm_row(const Moments& moments, const NormConstants& norm) {
#pragma HLS INLINE
  using Total = Int<Moments::sum_bits>;
  constexpr int spread_bits = Moments::square_bits + Moments::count_bits;
  const Int<Moments::count_bits> width = max_of<int>(1, norm.width);
  const Total sum = norm.centres ? moments.sum : Total(0);

  // Division rounds towards zero, and the mean rounds down.
  const Total nearest = sum + (width >> 1);
  const Total dividend = nearest < 0 ? Total(nearest - (width - 1)) : nearest;
  const Wide mean = dividend / width;

  const Int<spread_bits> spread = Int<spread_bits>(moments.squares) * width -
                                  Int<2 * Moments::sum_bits>(sum) * sum + norm.epsilon;
  const int top = max_of(1, bit_length<spread_bits>(spread)) - 1;
  // The table covers 1..2 and then 2..4, so the position's top bit says whether `top` is odd.
  constexpr int bits = RsqrtTable::position_bits - 1;
  const int fraction = int(shift_left<spread_bits + bits>(spread, bits) >> top) & ((1 << bits) - 1);
  const TableValue root = interpolate<RsqrtTable>(((top & 1) << bits) + fraction);

  constexpr int product_bits = kTableValueBits + Moments::count_bits;
  const int width_top = bit_length<Moments::count_bits>(width) - 1;
  const Int<kFactorBits> mantissa =
      round_shift<product_bits>(Int<product_bits>(root) * width, width_top);
  const int shift = kTableFractionBits + (top >> 1) - width_top - Cfg::fraction_bits;
  return {mean, {mantissa, max_of(0, min_of(shift, kLongestFactorShift))}};
}

}  // namespace programmable
}  // namespace attnforge

#endif
