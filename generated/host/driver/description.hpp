// The description of a model: named entries, which stay in their file until they are asked for.
#pragma once

#include <map>

#include "stored.hpp"

namespace demo_host {

class Description {
 public:
  explicit Description(const std::string& vectors) : file_(vectors, kDescriptionFile) {
    file_.check_signature();
    for (std::uint32_t left = file_.number(); left > 0; --left) {
      const std::string name = file_.text(file_.size());
      const std::uint64_t bytes = file_.size();
      if (bytes > file_.remaining()) throw file_.damaged();
      entries_[name] = {file_.position(), bytes};
      file_.seek(file_.position() + bytes);
    }
  }

  bool has(const std::string& name) const { return entries_.count(name) > 0; }

  template <typename T>
  std::uint64_t count(const std::string& name) const {
    return find(name).bytes / sizeof(T);
  }

  template <typename T>
  std::vector<T> slice(const std::string& name, std::uint64_t first, std::uint64_t length) const {
    if (first + length > count<T>(name)) throw file_.damaged();
    file_.seek(find(name).start + first * sizeof(T));
    return file_.array<T>(length);
  }

  std::vector<float> reals(const std::string& name) const {
    return slice<float>(name, 0, count<float>(name));
  }

  std::vector<std::int64_t> integers(const std::string& name) const {
    return slice<std::int64_t>(name, 0, count<std::int64_t>(name));
  }

  std::int64_t integer(const std::string& name) const { return slice<std::int64_t>(name, 0, 1)[0]; }
  std::size_t size(const std::string& name) const { return integer(name); }

  std::string text(const std::string& name) const {
    const auto all = texts(name);
    if (all.empty()) throw file_.damaged();
    return all[0];
  }

  std::vector<std::string> texts(const std::string& name) const {
    std::vector<std::string> all(1);
    for (const char letter : slice<char>(name, 0, count<char>(name))) {
      if (letter == '\0') {
        all.emplace_back();
      } else {
        all.back() += letter;
      }
    }
    all.pop_back();
    return all;
  }

 private:
  struct Entry {
    std::uint64_t start, bytes;
  };

  const Entry& find(const std::string& name) const {
    if (!has(name)) throw file_.damaged();
    return entries_.at(name);
  }

  mutable Reader file_;
  std::map<std::string, Entry> entries_;
};

}  // namespace demo_host
