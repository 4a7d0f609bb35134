// Repeats the recorded launches, and compares every value with the golden one. It judges bits
// alone, so launches that overflow pass if they were recorded so.
#pragma once

#include "device.hpp"

namespace demo_host {

class SelfTest {
 public:
  explicit SelfTest(Device& device)
      : device_(device),
        launches_(device.vectors(), kLaunchesFile),
        expected_(device.vectors(), kExpectedFile) {}

  // Gives the number of values compared, or throws a HardwareError.
  std::uint64_t run() {
    launches_.check_signature();
    // The last of the four sizes; the device sizes the other buffers itself.
    work_bytes_ = launches_.array<std::uint64_t>(4).back();
    device_.reserve_work(work_bytes_);
    if (launches_.number() != expected_.number()) throw expected_.damaged();
    bool saturated = false;
    for (std::uint32_t left = launches_.number(); left > 0; --left) saturated |= launch();
    if (wrong_ > 0) {
      throw HardwareError("The self-test failed: " + std::to_string(wrong_) + " of " +
                          std::to_string(compared_) + " values are wrong, first " + first_wrong_);
    }
    if (saturated != (expected_.number() != 0)) {
      throw HardwareError("The self-test failed: the overflow flag is wrong");
    }
    return compared_;
  }

 private:
  bool launch() {
    const std::uint32_t tiles = launches_.number();
    const auto schedule = launches_.blob();
    for (std::uint32_t left = launches_.number(); left > 0; --left) {
      const std::uint64_t offset = launches_.size();
      for (std::size_t engine = 0; engine < kEngines; ++engine) {
        const auto bytes = launches_.blob();
        device_.write_work(engine, offset, bytes.data(), bytes.size());
      }
    }
    const bool saturated = device_.run(tiles, schedule);
    for (std::size_t engine = 0; engine < kEngines; ++engine) {
      work_[engine] = device_.read_work(engine, {0, work_bytes_, 0, 1});
    }
    for (std::uint32_t left = launches_.number(); left > 0; --left) check_result();
    return saturated;
  }

  void check_result() {
    std::string name = launches_.text(kNameBytes);
    name.erase(0, name.find_first_not_of('\0'));
    const auto counts = launches_.array<std::uint32_t>(3);
    const auto columns = launches_.array<std::int64_t>(counts[2]);
    const auto rows = launches_.array<std::int64_t>(counts[1]);
    const auto golden = expected_.array<std::int32_t>(expected_.number());
    if (golden.size() != rows.size() * columns.size()) throw expected_.damaged();

    for (std::size_t at = 0; at < golden.size(); ++at, ++compared_) {
      const std::size_t row = at / columns.size(), column = at % columns.size();
      const std::int32_t got = value_at(rows[row], columns[column]);
      if (got == golden[at] || wrong_++ > 0) continue;
      first_wrong_ = name + " of sequence " + std::to_string(counts[0]) + ", row " +
                     std::to_string(row) + ", column " + std::to_string(column) + ": " +
                     std::to_string(got) + " for " + std::to_string(golden[at]);
    }
  }

  // A masked row or column has a negative place, and reads as zero.
  std::int32_t value_at(std::int64_t row, std::int64_t column) const {
    if (row < 0 || column < 0) return 0;
    const std::uint64_t place = static_cast<std::uint64_t>(row) + column;
    const std::uint64_t engine = place >> kPlaceBits, index = place - (engine << kPlaceBits);
    if (engine >= kEngines || index >= work_[engine].size()) throw launches_.damaged();
    return work_[engine][index];
  }

  Device& device_;
  Reader launches_, expected_;
  std::vector<std::int32_t> work_[kEngines];
  std::uint64_t work_bytes_ = 0, compared_ = 0, wrong_ = 0;
  std::string first_wrong_;
};

}  // namespace demo_host
