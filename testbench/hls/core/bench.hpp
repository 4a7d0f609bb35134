// Runs a core on stored inputs, one sequence after another, and compares every bit of its results
// with the golden ones.
#ifndef ATTNFORGE_BENCH_HPP
#define ATTNFORGE_BENCH_HPP

#include "attnforge/core_host.hpp"
#include "harness.hpp"

namespace bench {

using attnforge::CoreInput;
using attnforge::detail::value_at;

// Names within the folder of vectors.
struct Files {
  const char* inputs;
  const char* expected;
};

// What one call gives. It starts with values that would show if they were not overwritten.
template <class Cfg>
struct CoreResults {
  static attnforge::WideBuffer<Cfg> garbage(std::size_t words) {
    typename Cfg::WideWord word;
    for (std::int32_t& lane : word.lane) lane = INT32_MIN / 3;
    return attnforge::WideBuffer<Cfg>(words, word);
  }

  attnforge::WideBuffer<Cfg> output = garbage(Cfg::query_words);
  attnforge::WideBuffer<Cfg> attentions = garbage(Cfg::three_pass ? Cfg::attention_words : 0);
  bool saturated = true;
};

template <class Cfg>
std::vector<CoreInput<Cfg>> load_inputs(const std::string& path) {
  attnforge::StoredReader file(path, attnforge::kCoreInputsFormat);
  file.expect("heads", Cfg::heads);
  file.expect("heads of K and V", Cfg::kv_heads);
  file.expect("head width", Cfg::head_dim);
  std::vector<CoreInput<Cfg>> inputs;
  for (std::uint32_t left = file.number(); left > 0; --left) {
    const std::size_t queries = file.number_up_to("queries", Cfg::tokens);
    const std::size_t keys = file.number_up_to("keys", Cfg::keys);
    const auto mask = file.array<std::uint8_t>(keys);
    const auto query_mask = file.array<std::uint8_t>(queries);
    const auto q = file.array<float>(Cfg::heads * queries * Cfg::head_dim);
    const auto k = file.array<float>(Cfg::kv_heads * keys * Cfg::head_dim);
    const auto v = file.array<float>(k.size());
    inputs.push_back(attnforge::pack_core_input<Cfg>(q, k, v, mask, query_mask));
  }
  file.expect_end();
  return inputs;
}

// Fills all that the core must ignore with values that would show if it did not.
template <class Cfg>
void poison(attnforge::WideBuffer<Cfg>& tensor, int heads, int length, const std::uint8_t* mask) {
  for (int index = 0; index < static_cast<int>(tensor.size()) * Cfg::wide_lanes; ++index) {
    const int row = index / Cfg::padded_head;
    const bool ignored = row >= heads * length || (mask && !mask[row % length]) ||
                         index % Cfg::padded_head >= Cfg::head_dim;
    if (ignored) value_at(tensor, index) = (row + index) % 2 ? INT32_MAX : INT32_MIN;
  }
}

template <class Cfg>
void poison(CoreInput<Cfg>& input) {
  std::fill(input.mask.begin() + input.keys, input.mask.end(), 1);
  const bool masks_queries = (input.flags & attnforge::kMasksQueries) != 0;
  poison<Cfg>(input.q, Cfg::heads, input.queries, masks_queries ? input.mask.data() : nullptr);
  poison<Cfg>(input.k, Cfg::kv_heads, input.keys, input.mask.data());
  poison<Cfg>(input.v, Cfg::kv_heads, input.keys, input.mask.data());
}

// [queries][heads][head_dim], as every bench stores a core's output.
template <class Cfg>
Values heads_side_by_side(const attnforge::WideBuffer<Cfg>& output, const CoreInput<Cfg>& input) {
  const int queries = input.queries;
  Values values;
  for (int query = 0; query < queries; ++query) {
    const bool clear = attnforge::must_clear(input, query);
    for (int head = 0; head < Cfg::heads; ++head) {
      for (int column = 0; column < Cfg::head_dim; ++column) {
        const int index = (head * queries + query) * Cfg::padded_head + column;
        values.push_back(clear ? 0 : value_at(output, index));
      }
    }
  }
  return values;
}

template <class Cfg>
Verdict check(void (*call)(const CoreInput<Cfg>&, CoreResults<Cfg>&), const Files& files,
              const Options& options) {
  const std::string folder = options.vectors + "/";
  Outputs got;
  std::vector<Label> labels;
  std::size_t sequence = 0;
  for (CoreInput<Cfg>& input : load_inputs<Cfg>(folder + files.inputs)) {
    const Watchdog watchdog(options.timeout_seconds);
    CoreResults<Cfg> results;
    poison(input);
    call(input, results);

    got.saturated |= results.saturated;
    got.wide.push_back(heads_side_by_side<Cfg>(results.output, input));
    labels.push_back({"output", sequence, Cfg::heads * Cfg::head_dim});
    if (Cfg::three_pass) {
      got.wide.push_back(attnforge::arrange_attentions(results.attentions, input));
      labels.push_back({"attentions", sequence, static_cast<std::size_t>(input.keys)});
    }
    ++sequence;
  }
  if (!options.output.empty()) save_outputs(options.output, got);
  return judge(got, labels, folder + files.expected);
}

}  // namespace bench

#endif
