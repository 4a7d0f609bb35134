// Shares a batch out into launches, and plans each. A launch is either a tile of whole sequences,
// side by side with no padding, or one sequence. Masked tokens take no place at all.
#pragma once

#include "spans.hpp"

namespace demo_host::detail {

// Which tokens go through the output head.
enum class Logits { kAll, kLast };

struct Range {
  std::size_t first, count;
};

// Cuts some rows into even tiles, at whole squares.
inline std::vector<Range> cut_into_tiles(std::size_t length) {
  if (length <= kTokenTile) return std::vector<Range>(length > 0, {0, length});
  const std::size_t count = divide_up(length, std::max(kRows, kTokenTile - kTokenTile % kRows));
  const auto start = [&](std::size_t tile) {
    return std::min(length, tile * divide_up(length, kRows) / count * kRows);
  };
  std::vector<Range> tiles;
  for (std::size_t tile = 0; tile < count; ++tile) {
    tiles.push_back({start(tile), start(tile + 1) - start(tile)});
  }
  return tiles;
}

// Each sequence starts a new square of keys, and takes one even if it has none.
inline std::size_t key_squares(std::size_t keys) {
  return std::max<std::size_t>(1, divide_up(keys, kRows));
}

// Indexes in the batch.
using Group = std::vector<std::size_t>;

// The fewest groups, as even as they can be: a nearly empty tile would wait for its weights. A
// sequence with no unmasked token is in none.
inline std::vector<Group> group_evenly(const Description& model,
                                       const std::vector<Sequence>& batch) {
  const std::size_t most_squares = model.has("summary.rows") ? 0 : model.size("keySquares");
  const auto fill_in_order = [&](std::size_t most_tokens) {
    std::vector<Group> groups;
    std::size_t tokens = 0, squares = 0;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const std::size_t own_tokens = count_kept(batch[index].keep);
      const std::size_t own_squares = key_squares(count_kept(batch[index].key_keep));
      if (own_tokens == 0) continue;
      tokens += own_tokens;
      squares += own_squares;
      if (groups.empty() || tokens > most_tokens || squares > most_squares) {
        groups.emplace_back();
        tokens = own_tokens;
        squares = own_squares;
      }
      groups.back().push_back(index);
    }
    return groups;
  };
  const std::size_t fewest = fill_in_order(kTokenTile).size();
  std::size_t too_small = 0, enough = kTokenTile;
  while (enough - too_small > 1) {
    const std::size_t tokens = (too_small + enough) / 2;
    (fill_in_order(tokens).size() > fewest ? too_small : enough) = tokens;
  }
  return fill_in_order(enough);
}

// A sequence's place in a launch.
struct Member {
  const Sequence& sequence;
  // The rows of its inputs that are not masked.
  Positions tokens, keys;
  std::size_t first_token, first_square;
};

// Lines from the start of low-rank attention's `e` or `f` to the tile that starts with this rank.
inline std::uint64_t mixer_offset(const Description& model, std::size_t rank) {
  return std::uint64_t{rank} * divide_up(model.size("keys"), kRows) * kWideLines;
}

class Plan {
 public:
  std::vector<Member> members;
  std::vector<Tile> tiles;
  MaskTable masks;

  // Only the last token's logits can be had of one sequence alone.
  Plan(const Description& model, const std::vector<Sequence>& sequences, Logits logits)
      : masks(model.integer("workLines")), model_(model), heads_(model.integers("dealtHeads")) {
    std::size_t token = 0, square = 0;
    for (const Sequence& each : sequences) {
      members.push_back(
          {each, kept_positions(each.keep), kept_positions(each.key_keep), token, square});
      token += members.back().tokens.size();
      square += key_squares(members.back().keys.size());
    }
    add_token_tiles();
    if (model.has("summary.rows")) add_summary_tiles();
    if (model.has("tokenHead")) add_logit_tiles(logits);
  }

  std::size_t tokens() const { return members.back().first_token + members.back().tokens.size(); }

 private:
  // Linear and low-rank attention's tokens attend to the summary, and not to the keys.
  Visibility seen_by_tokens(const Member& member) const {
    if (!model_.has("summary.rows") || model_.has("summary.ofKeys")) {
      return {model_, member.sequence};
    }
    return {member.tokens.size(), model_.size("summary.rows")};
  }

  void add_token_tiles() {
    const bool stores = model_.has("probabilities.stride");
    const std::uint64_t stride = stores ? model_.integer("probabilities.stride") : 0;
    for (const Member& member : members) {
      const Visibility seen = seen_by_tokens(member);
      const auto& keys = member.keys;
      const std::int64_t past = member.sequence.past;
      const std::size_t cached = std::lower_bound(keys.begin(), keys.end(), past) - keys.begin();
      for (const auto [first, count] : cut_into_tiles(member.tokens.size())) {
        if (member.first_token == 0) {
          tiles.push_back({Role::kTokens, first, cached + first, {}, {}});
        }
        add_queries(tiles.back(), {first, member.first_token, count, member.first_square, stride},
                    seen);
      }
    }
  }

  // The rows that sum a sequence up: ranks, features, or the keys of a backward pass.
  void add_summary_tiles() {
    const Member& member = members[0];
    const bool of_keys = model_.has("summary.ofKeys");
    const std::size_t rows = of_keys ? member.keys.size() : model_.size("summary.rows");
    const Visibility seen = of_keys ? Visibility(model_, member.sequence).transposed()
                                    : Visibility(rows, member.keys.size());
    for (const auto [first, count] : cut_into_tiles(rows)) {
      tiles.push_back({Role::kSummary, first, first, {}, {}});
      add_queries(tiles.back(), {first, 0, count, 0, 0}, seen);
      if (!model_.has("mixers")) continue;
      for (Span& span : tiles.back().lists[0]) {
        span.operands = mixer_offset(model_, first) + span.key_square * count * kWideLines;
      }
    }
  }

  void add_logit_tiles(Logits logits) {
    std::vector<Range> wanted;
    for (const Tile& each : tiles) wanted.push_back({each.first_token, each.ends_square.size()});
    if (logits == Logits::kLast) wanted = {{tokens() - 1, 1}};
    for (const auto [first, count] : wanted) {
      tiles.push_back({Role::kLogits, first, 0, std::vector<bool>(count), {}});
    }
  }

  void add_queries(Tile& tile, const Queries& queries, const Visibility& seen) {
    for (std::size_t end = 1; end <= queries.count; ++end) {
      tile.ends_square.push_back((tile.first_slot + end) % kRows == 0 || end == queries.count);
    }
    tile.lists.resize(model_.size("spanLists"));
    for (std::size_t place = 0; place < tile.lists.size(); ++place) {
      ForEachEngine<std::int64_t> dealt;
      for (std::size_t engine = 0; engine < kEngines; ++engine) {
        dealt[engine] = heads_.at(place * kEngines + engine);
      }
      // An engine with no head in this place takes another's mask, which adds no page to visit.
      const auto other = std::max<std::int64_t>(0, *std::max_element(dealt.begin(), dealt.end()));
      ForEachEngine<const HeadMask*> heads;
      for (std::size_t engine = 0; engine < kEngines; ++engine) {
        heads[engine] = &seen.of(dealt[engine] < 0 ? other : dealt[engine]);
      }
      SpanCutter(queries, heads, masks).append_to(tile.lists[place]);
    }
  }

  const Description& model_;
  // [places, engines]: the model's head that each engine has in each place, or -1.
  Ids heads_;
};

}  // namespace demo_host::detail
