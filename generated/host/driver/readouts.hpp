// Takes a launch's results from the work memories.
#pragma once

#include "core_scales.hpp"
#include "plan.hpp"
#include "region.hpp"
#include "result.hpp"

namespace demo_host::detail {

class Readouts {
 public:
  Readouts(Device& device, const Description& model) : device_(device), model_(model) {
    for (const std::string& name : model.texts("outputs")) {
      const std::string entry = "output." + name;
      if (model.has(entry + ".address")) regions_.push_back(Region::described(model, entry, name));
    }
  }

  // What a sequence gives if all its tokens are masked.
  Result zeros(const Sequence& sequence, Logits logits) const {
    Result result;
    for (const Region& region : regions_) {
      const std::string entry = "output." + region.name;
      const Keep& keep = model_.has(entry + ".ofKeys") ? sequence.key_keep : sequence.keep;
      const std::size_t rows = is_last_only(entry, logits) ? 1 : keep.size();
      result[region.name] = Matrix::zeros(rows, model_.size(entry + ".width"));
    }
    if (model_.has("probabilities.stride")) {
      const std::size_t heads = model_.size("layers") * model_.size("heads");
      result["attentions"] = Matrix::zeros(heads * sequence.keep.size(), sequence.key_keep.size());
    }
    return result;
  }

  // One for each member.
  std::vector<Result> read(const Plan& plan, const std::vector<CoreScales>& scales,
                           Logits logits) const {
    std::vector<Result> results;
    for (const Member& member : plan.members) results.push_back(zeros(member.sequence, logits));
    for (const Region& region : regions_) {
      const std::string entry = "output." + region.name;
      // A launch that gives rows for its keys has one member.
      const bool of_keys = model_.has(entry + ".ofKeys"), last_only = is_last_only(entry, logits);
      const std::size_t count = of_keys ? plan.members[0].keys.size() : plan.tokens();
      const WideMatrix wide =
          last_only ? region.read(device_, count - 1, 1) : region.read(device_, 0, count);
      std::size_t slot = 0;
      for (std::size_t index = 0; index < results.size(); ++index) {
        const Member& member = plan.members[index];
        const Positions rows = last_only ? Positions{0} : of_keys ? member.keys : member.tokens;
        std::vector<double> units = scales[index].of(model_, entry);
        for (double& unit : units) unit = std::ldexp(unit, -region.fraction_bits);
        Matrix& matrix = results[index][region.name];
        for (const std::int64_t row : rows) to_reals(wide, slot++, units, matrix, row);
      }
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (!model_.has("probabilities.stride")) break;
      read_probabilities(plan.members[index], results[index]["attentions"]);
    }
    return results;
  }

 private:
  bool is_last_only(const std::string& entry, Logits logits) const {
    return logits == Logits::kLast && entry == "output.logits";
  }

  // `units` has what a wide value is worth, for each equal share of a row. A centred output head
  // leaves each row's mean in one more column.
  static void to_reals(const WideMatrix& wide, std::size_t slot, const std::vector<double>& units,
                       Matrix& to, std::size_t row) {
    const std::int32_t* values = wide.row(slot);
    const double mean = wide.width > to.width ? values[to.width] : 0;
    for (std::size_t at = 0; at < to.width; ++at) {
      to.row(row)[at] =
          static_cast<float>((values[at] + mean) * units[at * units.size() / to.width]);
    }
  }

  // The rows are [layers, heads, queries]. A head's have a column for each square of keys.
  void read_probabilities(const Member& member, Matrix& to) const {
    const Ids addresses = model_.integers("probabilities.addresses");
    const Ids dealt = model_.integers("dealtHeads");
    const std::size_t places = dealt.size() / kEngines, tokens = member.tokens.size();
    const std::uint64_t stride = model_.integer("probabilities.stride") * kRows;
    const std::uint64_t row_bytes = kWideLines * kRows;
    for (std::size_t at = 0; !member.keys.empty() && at < addresses.size() * kEngines; ++at) {
      const std::int64_t head = dealt[at % dealt.size()];
      if (head < 0) continue;
      const std::uint64_t offset =
          addresses[at / kEngines] * kRows + member.first_token * row_bytes;
      const auto wide = device_.read_work(
          at % kEngines, {offset, tokens * row_bytes, stride, key_squares(member.keys.size())});
      const std::size_t layer = at / kEngines / places;
      const std::size_t first = (layer * model_.size("heads") + head) * member.sequence.keep.size();
      for (std::size_t token = 0; token < tokens; ++token) {
        for (std::size_t key = 0; key < member.keys.size(); ++key) {
          const double value = wide[(key / kRows * tokens + token) * kRows + key % kRows];
          to.row(first + member.tokens[token])[member.keys[key]] =
              static_cast<float>(std::ldexp(value, -int{kProbabilityBits}));
        }
      }
    }
  }

  Device& device_;
  const Description& model_;
  std::vector<Region> regions_;
};

}  // namespace demo_host::detail
