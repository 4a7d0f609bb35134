// A whole model on a device: from sequences to hidden states, logits, embeddings or new tokens.
#pragma once

#include <functional>

#include "generation.hpp"
#include "predictions.hpp"
#include "summary.hpp"

namespace demo_host {

using Choose = std::function<std::int64_t(const std::vector<float>&)>;

class Model {
 public:
  // Both must outlive the model.
  Model(Device& device, const Description& description)
      : model_(description), launcher_(device, description) {
    if (device.holds(description)) return;
    throw InputError("This is not the description of the model that was loaded from " +
                     device.vectors() + "; make a Device for it");
  }

  // Short sequences share launches. Throws a RangeError rather than give spoilt results.
  std::vector<Result> run(const std::vector<Sequence>& batch) {
    for (const Sequence& each : batch) {
      check_length(model_, "A sequence", each.keep.size(), "tokens");
    }
    std::vector<Result> results = launcher_.run(batch, detail::Logits::kAll);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      Result& result = results[index];
      for (const std::string& name : model_.texts("outputs")) {
        const std::string entry = "output." + name;
        if (!model_.has(entry + ".poolings")) continue;
        result[name] = detail::summarise(model_, entry, result.hidden, batch[index]);
      }
      result.predictions = detail::predictions(model_, result.logits, batch[index].keep);
    }
    return results;
  }

  // For a caller that takes each step itself.
  Generation begin(const Sequence& prompt, std::size_t new_tokens) {
    return {launcher_, model_, prompt, new_tokens};
  }

  // Stops early at a stop token. `choose` takes each step's scores, and gives its token; with none,
  // the likeliest is taken.
  Result generate(const Sequence& prompt, std::size_t new_tokens, const Choose& choose = {}) {
    Generation generation = begin(prompt, new_tokens);
    if (!choose) require_greedy(model_);
    if (model_.has("decoding.stopStrings")) {
      throw InputError("The checkpoint's stop_strings need a tokenizer; use the Python host");
    }
    while (!generation.done()) {
      generation.accept((choose ? choose : likeliest)(generation.next_scores()));
    }
    return generation.result();
  }

  Result generate(const Ids& prompt, std::size_t new_tokens, const Choose& choose = {}) {
    return generate(from_ids(model_, prompt), new_tokens, choose);
  }

 private:
  const Description& model_;
  detail::Launcher launcher_;
};

}  // namespace demo_host
