// Continues a prompt: one launch for the prompt, and then one for each token.
#pragma once

#include "decoding_rules.hpp"
#include "inputs.hpp"
#include "launcher.hpp"

namespace attnforge_host {

inline std::int64_t likeliest(const std::vector<float>& scores) {
  return std::max_element(scores.begin(), scores.end()) - scores.begin();
}

// For a caller that leaves the choice of tokens to the checkpoint.
inline void require_greedy(const Description& model) {
  if (!model.has("decoding.unsupported")) return;
  throw InputError("The checkpoint asks to generate with " +
                   join(model.texts("decoding.unsupported")) + ", which is not built; to take " +
                   "the likeliest token at each step, pass --greedy, or a function to choose with");
}

// Until done(), take next_scores() and give accept() the token to go on with. The KV cache is in
// the Device's memory, so that Device can run nothing else meanwhile; others on its board can.
class Generation {
 public:
  Generation(detail::Launcher& launcher, const Description& model, Sequence prompt,
             std::size_t new_tokens)
      : launcher_(launcher), model_(model), next_(std::move(prompt)), wanted_(new_tokens) {
    if (!model.has("stopTokens")) {
      throw InputError(
          "Generating needs a decoder checkpoint with its output head, and neither model.sparse "
          "nor three-pass softmax");
    }
    const Positions kept = kept_positions(next_.keep);
    if (kept.empty()) throw InputError("A prompt has no tokens; give it at least one");
    if (new_tokens == 0) throw InputError("Cannot generate 0 tokens; ask for at least one");
    check_length(model, "With its new tokens, a prompt", kept.size() + new_tokens, "tokens");

    // Unless they are given, positions count unmasked tokens, as in transformers' generate().
    Matrix counted = Matrix::zeros(next_.keep.size(), 1);
    for (const std::int64_t at : kept) {
      counted.values[at] = result_.ids.size();
      result_.ids.push_back(next_.inputs.at("input_ids").values[at]);
    }
    next_.inputs.emplace("position_ids", counted);
    if (last("position_ids") + new_tokens > model.size("input.position_ids.entries")) {
      throw InputError("The new tokens would pass the last position; lower the position_ids");
    }
  }

  bool done() const { return stopped_ || made_ == wanted_; }

  // The next token's logits, as the checkpoint's rules leave them.
  std::vector<float> next_scores() {
    if (made_ > 0 && launcher_.device().runs() != runs_) {
      throw InputError("Another run took this Device's KV cache; give that run its own Device");
    }
    const Result step = launcher_.run({next_}, detail::Logits::kLast)[0];
    runs_ = launcher_.device().runs();
    for (const std::int64_t at : kept_positions(next_.keep)) {
      result_.hidden.append(step.hidden.row(at), step.hidden.width);
    }
    result_.logits.append(step.logits.row(0), step.logits.width);
    return detail::DecodingRules(model_, result_.ids, made_)
        .adjust(step.logits.values, made_ + 1 == wanted_);
  }

  void accept(std::int64_t token) {
    Sequence step = from_ids(model_, {token});
    step.inputs["position_ids"] = {1, {last("position_ids") + 1}};
    if (next_.inputs.count("token_type_ids")) {
      step.inputs["token_type_ids"] = {1, {last("token_type_ids")}};
    }
    step.past = next_.key_keep.size();
    step.key_keep.insert(step.key_keep.begin(), next_.key_keep.begin(), next_.key_keep.end());
    next_ = std::move(step);
    result_.ids.push_back(token);
    ++made_;
    const Ids stops = model_.integers("stopTokens");
    stopped_ = std::count(stops.begin(), stops.end(), token) > 0;
  }

  // It has no rows for the prompt's padding, and a row of logits for each new token.
  const Result& result() const { return result_; }

 private:
  // Of the latest unmasked token.
  float last(const std::string& input) const {
    return next_.inputs.at(input).values[kept_positions(next_.keep).back()];
  }

  detail::Launcher& launcher_;
  const Description& model_;
  Sequence next_;
  Result result_;
  std::size_t wanted_, made_ = 0;
  bool stopped_ = false;
  std::uint64_t runs_ = 0;
};

}  // namespace attnforge_host
