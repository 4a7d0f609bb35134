// Host side: reads the files that attnforge stores. Each starts with a magic and a
// version, and all numbers are little-endian, as the host's are taken to be.
#ifndef ATTNFORGE_STORED_HPP
#define ATTNFORGE_STORED_HPP

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace attnforge {

struct StoredFormat {
  const char* magic;
  std::uint32_t version;
};

constexpr StoredFormat kWeightsFormat = {"AFHLSWGT", 1};
constexpr StoredFormat kInputsFormat = {"AFHLSINP", 1};
constexpr StoredFormat kCoreInputsFormat = {"AFHLSQKV", 2};
constexpr StoredFormat kOutputsFormat = {"AFRESULT", 1};

// Throws std::runtime_error, naming the file, at anything that it did not expect.
class StoredReader {
 public:
  StoredReader(const std::string& path, StoredFormat format)
      : path_(path), file_(path, std::ios::binary) {
    if (!file_) fail("cannot be opened");
    const std::string magic = format.magic;
    const std::vector<char> found = array<char>(magic.size());
    if (std::string(found.begin(), found.end()) != magic) fail("does not start with " + magic);
    expect("version", format.version);
  }

  template <class T>
  std::vector<T> array(std::size_t count) {
    std::vector<T> items(count);
    if (!file_.read(reinterpret_cast<char*>(items.data()), count * sizeof(T))) fail("is too short");
    return items;
  }

  std::uint32_t number() { return array<std::uint32_t>(1)[0]; }

  std::uint32_t number_up_to(const std::string& name, std::uint32_t most) {
    const std::uint32_t found = number();
    if (found > most) fail_on(name, found, "at most " + std::to_string(most));
    return found;
  }

  void expect(const std::string& name, std::uint32_t expected) {
    const std::uint32_t found = number();
    if (found != expected) fail_on(name, found, std::to_string(expected));
  }

  void expect_end() {
    if (file_.peek() != std::ifstream::traits_type::eof()) fail("is too long");
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw std::runtime_error(path_ + " " + reason);
  }

  [[noreturn]] void fail_on(const std::string& name, std::uint32_t found,
                            const std::string& expected) const {
    fail("has " + name + " " + std::to_string(found) + " where " + expected + " is expected");
  }

  std::string path_;
  std::ifstream file_;
};

}  // namespace attnforge

#endif
