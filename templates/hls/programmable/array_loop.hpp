// The one loop that runs the systolic arrays, for projections, scores and values alike.
#ifndef ATTNFORGE_PROGRAMMABLE_ARRAY_LOOP_HPP
#define ATTNFORGE_PROGRAMMABLE_ARRAY_LOOP_HPP

#include "../attnforge/systolic_gemm.hpp"
#include "buffers.hpp"
#include "orders.hpp"

namespace attnforge {
namespace programmable {

// Goes along with a token, to say where its products are summed.
struct Destination {
  bool valid;
  bool fresh;
  std::uint8_t square;  // whose rescale comes first
  std::uint16_t tile;   // which `cols` of the sums
  std::uint16_t token;
};

// sum = round_shift(sum, rescale) + term, in each of the array's columns.
template <class Cfg>
void accumulate(Watched<Sum<Cfg>> (&sums)[Cfg::panel], const Destination& to, int rescale,
                const Products<Cfg>& products) {
#pragma HLS INLINE
each_column:
  for (int c = 0; c < Cfg::cols; ++c) {
#pragma HLS UNROLL
    const Product<Cfg> product = products.lane[c];
    bool saturated = false;
    const Term term = align_term<Product<Cfg>::dot_bits>(product.dot, product.exponent,
                                                         Cfg::fraction_bits, saturated);
  each_part:
    for (int part = 0; part < Cfg::panel_passes; ++part) {
#pragma HLS UNROLL
      if (part == to.tile % Cfg::panel_passes) {
        Sum<Cfg> sum = sums[part * Cfg::cols + c];
        if (to.fresh) sum = {0, false};
        sum.value = round_shift<sum_bits<Cfg>()>(sum.value, rescale) + term;
        sum.overflowed |= saturated;
        sums[part * Cfg::cols + c] = sum;
      }
    }
  }
}

// A pass sends the tokens past one tile of `cols` columns of weights, while the next tile's are
// loaded. Weights arrive by step and then by column; the last tile is filled up with zeros.
template <class Cfg>
void run_arrays(const Operation& operation, Stream<Block<Cfg>> (&columns)[Cfg::engines],
                Buffers<Cfg>& buffers) {
  constexpr int latency = Cfg::array_latency;
  const ArrayOperation op = operation.array;
  const int tiles = ceil_div(op.width, Cfg::cols);
  const int passes = op.steps * tiles;
  const int pass_beats = max_of<int>(operation.tokens, Cfg::shortest_pass);
  const int beats = Cfg::cols + passes * pass_beats + latency;

  SystolicArray<Cfg> arrays[Cfg::engines];
#pragma HLS ARRAY_PARTITION variable=arrays complete
  Destination in_flight[latency + 1] = {};
#pragma HLS ARRAY_PARTITION variable=in_flight complete

  // Pass -1 only loads weights, and the beats after the last pass only drain the arrays.
  int pass = -1;
  int tile = tiles - 1;
  int slot = 0;
  int step = 0;
  int bank = 0;
  int source = op.source_column;
each_beat:
  for (int beat = 0; beat < beats; ++beat) {
#pragma HLS PIPELINE II=1
    // A sum is touched once in a pass, and no pass is shorter than this.
    ATTNFORGE_DISTANCE(buffers.sums, beat, Cfg::shortest_pass);
    const int next_tile = tile == tiles - 1 ? 0 : tile + 1;
    const bool has_column =
        pass + 1 < passes && slot < Cfg::cols && next_tile * Cfg::cols + slot < op.width;
    const bool has_token = pass >= 0 && pass < passes && slot < operation.tokens;
    const int token = operation.first_token + slot;

    Block<Cfg> own[Cfg::engines];
#pragma HLS ARRAY_PARTITION variable=own complete
  read_banks:
    for (int e = 0; e < Cfg::engines; ++e) {
#pragma HLS UNROLL
      own[e] = has_token ? buffers.blocks[e][source][token] : zero_block<Cfg>();
    }

    const Destination entering = {
        has_token, step == 0 && !op.continues, std::uint8_t(step % Cfg::panel_squares),
        std::uint16_t(tile + (op.to_context ? Cfg::panel_passes : 0)), std::uint16_t(token)};
    const Destination leaving = delay(in_flight, latency, entering);
  each_engine:
    for (int e = 0; e < Cfg::engines; ++e) {
#pragma HLS UNROLL
      Block<Cfg> column = zero_block<Cfg>();
      if (has_column) column = columns[e].read();
      const Products<Cfg> products =
          arrays[e].step(own[op.broadcasts ? bank : e], column, slot == 0);
      if (leaving.valid) {
        int rescale = 0;
        if (op.rescales) rescale = buffers.rescales[e][leaving.square][leaving.token];
        accumulate<Cfg>(buffers.sums[e][leaving.tile / Cfg::panel_passes][leaving.token], leaving,
                        rescale, products);
      }
    }

    if (++slot == (pass < 0 ? Cfg::cols : pass_beats)) {
      if (pass >= 0 && next_tile == 0) {
        ++step;
        bank = op.broadcasts && bank < Cfg::engines - 1 ? bank + 1 : 0;
        if (bank == 0) ++source;
      }
      slot = 0;
      tile = next_tile;
      ++pass;
    }
  }
}

}  // namespace programmable
}  // namespace attnforge

#endif
