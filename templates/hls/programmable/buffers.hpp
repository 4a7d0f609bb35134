// All that the compute stage keeps on chip. Every access takes one token's whole row from each
// engine, so the engines and the lanes are separate RAMs, and the tokens and columns are addresses.
#ifndef ATTNFORGE_PROGRAMMABLE_BUFFERS_HPP
#define ATTNFORGE_PROGRAMMABLE_BUFFERS_HPP

#include "../attnforge/softmax.hpp"
#include "norm.hpp"

namespace attnforge {
namespace programmable {

// Wide enough that no sum overflows, so the order of its terms does not matter.
template <class Cfg>
constexpr int sum_bits() {
  return kTermBits + growth_bits(Cfg::max_depth) + 1;
}

template <class Cfg>
struct Sum {
  Int<sum_bits<Cfg>()> value;
  bool overflowed;  // in any of its terms
};

template <class Cfg>
struct Buffers {
  static constexpr int engines = Cfg::engines;
  static constexpr int tokens = Cfg::token_tile;

  // What the array multiplies, and what the lanes keep in full.
  Block<Cfg> blocks[engines][Cfg::block_columns][tokens];
  Watched<WideBlock<Cfg>> wide[engines][max_of(1, Cfg::wide_columns)][tokens];
  // The first panel is a product's outputs or a page's scores; the others are a head's context.
  Watched<Sum<Cfg>> sums[engines][Cfg::sum_panels][tokens][Cfg::panel];

  SoftmaxRow<Cfg> softmax_rows[engines][tokens];
  // For each square of a page, the shift that the context needs before its values are added.
  Rescale rescales[engines][Cfg::panel_squares][tokens];
  Int<kShiftBits> peak_shifts[engines][tokens];
  Wide totals[engines][tokens];

  // A row of a norm spans the engines.
  Moments moments[tokens];
  NormRow norm_rows[tokens];
};

}  // namespace programmable
}  // namespace attnforge

#endif
