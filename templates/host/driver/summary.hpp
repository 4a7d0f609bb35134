// Pooling and the small layers after it, which make one vector of a whole sequence.
#pragma once

#include <algorithm>
#include <cmath>

#include "description.hpp"
#include "sequence.hpp"

namespace attnforge_host::detail {

// Of the rows at `positions`, of which there is at least one. Weights count from `start`.
inline double pool(const std::string& mode, const Matrix& hidden, const Positions& positions,
                   std::int64_t start, std::size_t channel) {
  if (mode == "cls") return hidden.row(positions.front())[channel];
  if (mode == "lasttoken") return hidden.row(positions.back())[channel];
  double largest = -HUGE_VAL, sum = 0, weighted = 0, weights = 0;
  for (const std::int64_t position : positions) {
    const double value = hidden.row(position)[channel];
    largest = std::max(largest, value);
    sum += value;
    weighted += value * (position - start + 1);
    weights += position - start + 1;
  }
  if (mode == "max") return largest;
  if (mode == "mean") return sum / positions.size();
  if (mode == "mean_sqrt_len_tokens") return sum / std::sqrt(positions.size());
  if (mode == "weightedmean") return weighted / weights;
  throw InputError("This host has no pooling " + mode + "; generate it again");
}

inline std::vector<float> normalise(std::vector<float> vector) {
  double squares = 0;
  for (const double value : vector) squares += value * value;
  if (squares == 0) return vector;
  for (float& value : vector) value = static_cast<float>(value / std::sqrt(squares));
  return vector;
}

inline std::vector<float> dense(const Description& model, const std::string& layer,
                                const std::string& activation, const std::vector<float>& inputs) {
  std::vector<float> outputs = model.reals(layer + ".bias");
  const auto weight = model.slice<float>(layer + ".weight", 0, outputs.size() * inputs.size());
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    double sum = 0;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      sum += double{weight[output * inputs.size() + input]} * inputs[input];
    }
    float& value = outputs[output];
    value = static_cast<float>(sum + value);
    if (activation == "relu") value = std::max(value, 0.0f);
    if (activation == "tanh") value = static_cast<float>(std::tanh(double{value}));
  }
  return outputs;
}

// `entry` describes an output. It is zeros if there are no positions to pool.
inline Matrix summarise(const Description& model, const std::string& entry, const Matrix& hidden,
                        const Sequence& sequence) {
  const bool skips = sequence.prompted && model.has(entry + ".promptTokens");
  const Positions kept = kept_positions(sequence.keep);
  const std::size_t skipped =
      skips ? std::min(kept.size(), model.size(entry + ".promptTokens")) : 0;
  const Positions positions(kept.begin() + skipped, kept.end());
  if (positions.empty()) return Matrix::zeros(1, model.size(entry + ".width"));
  std::vector<float> vector;
  for (const std::string& mode : model.texts(entry + ".poolings")) {
    for (std::size_t channel = 0; channel < hidden.width; ++channel) {
      vector.push_back(static_cast<float>(pool(mode, hidden, positions, kept[0], channel)));
    }
  }
  std::size_t index = 0;
  for (const std::string& step : model.texts(entry + ".steps")) {
    const std::string layer = entry + "." + std::to_string(index++);
    if (step == "truncate") {
      vector.resize(std::min(vector.size(), model.size(layer + ".width")));
    } else {
      vector = step == "normalise" ? normalise(vector) : dense(model, layer, step, vector);
    }
  }
  return {vector.size(), vector};
}

}  // namespace attnforge_host::detail
