// One sequence on its way into a model.
#pragma once

#include <memory>

#include "tensor.hpp"

namespace demo_host {

// For each position, whether its token is kept or masked.
using Keep = std::vector<bool>;
// In ascending order.
using Positions = std::vector<std::int64_t>;

struct Sequence {
  // The two differ only in a core, whose keys are not its tokens, and where keys are cached.
  Keep keep, key_keep;
  // Positions that earlier launches ran, whose keys are cached. They open `key_keep`.
  std::size_t past = 0;
  // By name, with a row for each position. Masked rows may hold anything.
  std::map<std::string, Matrix> inputs;
  // Of sparse attention: [heads or 1, query blocks, key blocks].
  std::shared_ptr<const Tensor> layout;
  // Whether it opens with the checkpoint's default prompt, which pooling may leave out.
  bool prompted = false;
};

inline Positions kept_positions(const Keep& keep, std::size_t first = 0) {
  Positions positions;
  for (std::size_t index = 0; index < keep.size(); ++index) {
    if (keep[index]) positions.push_back(first + index);
  }
  return positions;
}

inline std::size_t count_kept(const Keep& keep) {
  return std::count(keep.begin(), keep.end(), true);
}

}  // namespace demo_host
