// Cuts what a tile's queries see into spans, so that hidden pages of keys cost nothing.
#pragma once

#include <array>
#include <set>

#include "schedule.hpp"
#include "visibility.hpp"

namespace attnforge_host::detail {

template <typename T>
using ForEachEngine = std::array<T, kEngines>;

// The masks of a launch. Each engine has its own at one address, and equal ones are kept once.
class MaskTable {
 public:
  explicit MaskTable(std::uint64_t address) : address_(address) {}

  std::uint64_t address() const { return address_; }
  const Bytes& contents(std::size_t engine) const { return contents_[engine]; }

  // Gives their address.
  std::uint64_t add(const ForEachEngine<Bytes>& masks) {
    const auto [entry, is_new] = addresses_.emplace(masks, address_ + contents_[0].size() / kRows);
    for (std::size_t engine = 0; is_new && engine < kEngines; ++engine) {
      contents_[engine].insert(contents_[engine].end(), masks[engine].begin(), masks[engine].end());
    }
    return entry->second;
  }

 private:
  std::uint64_t address_;
  ForEachEngine<Bytes> contents_;
  std::map<ForEachEngine<Bytes>, std::uint64_t> addresses_;
};

// Some of one sequence's queries in a tile.
struct Queries {
  // Counted within the sequence, and within the tile.
  std::size_t first, first_in_tile, count;
  // The square of memory where the sequence's keys start.
  std::size_t first_square;
  // Lines between the columns of probabilities, if those are stored.
  std::uint64_t output_stride;
};

// The engines run in step, so they visit every page that any of their heads sees. A span ends where
// queries begin or end their keys, since it opens and closes all its sums at once.
class SpanCutter {
 public:
  SpanCutter(const Queries& queries, const ForEachEngine<const HeadMask*>& heads, MaskTable& masks)
      : queries_(queries), heads_(heads), distinct_(heads.begin(), heads.end()), masks_(masks) {}

  void append_to(SpanList& spans) {
    std::map<std::size_t, Visits> pages;
    // A query that sees nothing takes a span with no keys, which gives it zeros.
    Visits blind(queries_.count);
    for (std::size_t query = 0; query < queries_.count; ++query) {
      const std::set<std::size_t> seen = pages_seen(queries_.first + query);
      if (seen.empty()) blind[query] = kSees | kFirst | kLast;
      for (const std::size_t page : seen) {
        pages.try_emplace(page, queries_.count).first->second[query] =
            kSees | (page == *seen.begin() ? kFirst : 0) | (page == *seen.rbegin() ? kLast : 0);
      }
    }
    append_page(spans, 0, blind, 0);
    for (const auto& [page, visits] : pages) append_page(spans, page, visits, kPageKeys);
  }

 private:
  // What one page is to each query.
  using Visits = std::vector<std::uint8_t>;
  static constexpr std::uint8_t kSees = 1, kFirst = 2, kLast = 4;

  std::set<std::size_t> pages_seen(std::size_t query) const {
    std::set<std::size_t> pages;
    for (const HeadMask* head : distinct_) {
      const std::size_t end = divide_up(head->end(query), kPageKeys);
      for (std::size_t page = head->begin(query) / kPageKeys; page < end; ++page) {
        if (head->count(query, page * kPageKeys, (page + 1) * kPageKeys) > 0) pages.insert(page);
      }
    }
    return pages;
  }

  void append_page(SpanList& spans, std::size_t page, const Visits& visits, std::size_t most_keys) {
    const std::size_t key = page * kPageKeys, square = key / kRows;
    for (std::size_t start = 0, end = 0; start < visits.size(); start = end) {
      while (end < visits.size() && visits[end] == visits[start]) ++end;
      if (visits[start] == 0) continue;
      const std::size_t query = queries_.first + start, count = end - start;
      std::size_t keys_end = 0;
      for (const HeadMask* head : distinct_) {
        keys_end = std::max(keys_end, head->end(query + count - 1));
      }
      const std::size_t keys = std::min(most_keys, keys_end - key);
      const bool masked = hides_some(query, count, key, keys);
      spans.push_back({queries_.first_in_tile + start, count, queries_.first_square + square, keys,
                       (visits[start] & kFirst) != 0, (visits[start] & kLast) != 0, masked,
                       masked ? masks_.add(bitmaps(query, count, key, keys)) : 0,
                       square * queries_.output_stride});
    }
  }

  bool hides_some(std::size_t query, std::size_t count, std::size_t key, std::size_t keys) const {
    for (const HeadMask* head : distinct_) {
      for (std::size_t q = 0; q < count; ++q) {
        if (head->count(query + q, key, key + keys) < keys) return true;
      }
    }
    return false;
  }

  // A line serves kMaskQueries queries: bit q of byte k says that query q sees key k.
  ForEachEngine<Bytes> bitmaps(std::size_t query, std::size_t count, std::size_t key,
                               std::size_t keys) const {
    const std::size_t lines = divide_up(count, kMaskQueries);
    ForEachEngine<Bytes> all;
    for (std::size_t engine = 0; engine < kEngines; ++engine) {
      all[engine].resize(divide_up(keys, kRows) * lines * kRows);
      for (std::size_t q = 0; q < count; ++q) {
        for (std::size_t k = 0; k < keys; ++k) {
          const std::size_t sees = heads_[engine]->count(query + q, key + k, key + k + 1);
          const std::size_t line = k / kRows * lines + q / kMaskQueries;
          all[engine][line * kRows + k % kRows] |= sees << q % kMaskQueries;
        }
      }
    }
    return all;
  }

  Queries queries_;
  ForEachEngine<const HeadMask*> heads_;
  std::set<const HeadMask*> distinct_;
  MaskTable& masks_;
};

}  // namespace attnforge_host::detail
