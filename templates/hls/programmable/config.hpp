// Every size that follows from an accelerator's capacity, and the word on its memory ports.
#ifndef ATTNFORGE_PROGRAMMABLE_CONFIG_HPP
#define ATTNFORGE_PROGRAMMABLE_CONFIG_HPP

#include "../attnforge/config.hpp"

namespace attnforge {
namespace programmable {

template <class Capacity>
struct Config : Capacity {
  static_assert(is_power_of_two(Capacity::rows) && Capacity::rows >= 4, "rows: 4, 8, 16...");
  static_assert(is_power_of_two(Capacity::cols), "cols: a power of two");

  static constexpr bool has_activation =
      Capacity::has_relu || Capacity::has_gelu || Capacity::has_gelu_tanh || Capacity::has_silu;

  // Memory is addressed in lines: the mantissas of one block.
  using Line = Vector<std::int8_t, Capacity::rows>;
  // A square is a line of exponents, then a line for each of `rows` blocks.
  static constexpr int square_lines = Capacity::rows + 1;
  // The lines of mantissas in a square of a product's weights.
  static constexpr int weight_lines = Capacity::rows / (Capacity::fp4 ? 2 : 1);

  // A panel is the fewest columns that are both whole squares and whole passes of the array.
  static constexpr int panel = max_of(Capacity::rows, Capacity::cols);
  static constexpr int panel_squares = panel / Capacity::rows;
  static constexpr int panel_passes = panel / Capacity::cols;

  // Beats from a token entering an array to its products leaving.
  static constexpr int array_latency = Capacity::rows + Capacity::cols - 1;
  // A pass lasts long enough to load the next one's weights, and to write back its first sum.
  static constexpr int shortest_pass = max_of(Capacity::cols, Capacity::sum_latency);

  // For a simulated stage. The buffers are static, so only the arrays are on a stack.
  static constexpr std::size_t stack_bytes = (8 << 20) + 64 * Capacity::engines * panel * panel;
};

}  // namespace programmable
}  // namespace attnforge

#endif
