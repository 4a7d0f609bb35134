// One Device's share of a board's buffers. The Devices on a board lie side by side in each buffer,
// so that models take turns by changing only the accelerator's pointers.
#pragma once

#include <algorithm>
#include <iterator>

#include "board.hpp"
#include "hardware.hpp"

namespace demo_host {

struct Area {
  // Its place in the buffer, and on the accelerator's bus.
  std::uint64_t offset = 0, address = 0;
  std::uint64_t bytes = 0;
  // Set while its contents are on their way to a new buffer, and left set if they never arrive.
  bool lost = false;
};

struct Areas {
  Area of_buffer[std::size(kPointers)];
};

class DeviceMemory {
 public:
  explicit DeviceMemory(Board& board) : board_(board), own_(std::make_shared<Areas>()) {
    auto& shares = board.shares_;
    const auto is_gone = [](const auto& share) { return share.expired(); };
    shares.erase(std::remove_if(shares.begin(), shares.end(), is_gone), shares.end());
    shares.push_back(own_);
  }

  std::uint64_t size(std::size_t buffer) const { return area(buffer).bytes; }

  // A buffer that has to grow is replaced, and what every Device had in it is carried over.
  void reserve(std::size_t buffer, std::uint64_t bytes) {
    if (bytes < size(buffer)) return;
    std::vector<Evacuee> all = evacuate(buffer);
    Area& own = own_->of_buffer[buffer];
    const std::uint64_t before = own.bytes;
    own.bytes = (bytes + kHeadroom) / kAlignment * kAlignment;
    try {
      resettle(buffer, all);
    } catch (...) {
      // A model that does not fit must not take the others with it.
      own.bytes = before;
      resettle(buffer, all);
      throw;
    }
  }

  void write(std::size_t buffer, std::uint64_t offset, const void* from, std::size_t bytes) {
    if (bytes > 0) board_.write(buffer, area(buffer).offset + offset, from, bytes);
  }

  void read(std::size_t buffer, Pieces pieces, void* to) {
    pieces.offset += area(buffer).offset;
    board_.read(buffer, pieces, to);
  }

  // Points the accelerator at this share.
  void select() {
    for (std::size_t buffer = 0; buffer < std::size(kPointers); ++buffer) {
      const std::uint64_t address = area(buffer).address;
      const std::uint32_t low = kPointers[buffer].offset;
      board_.write_register(low, static_cast<std::uint32_t>(address));
      board_.write_register(low + 4, static_cast<std::uint32_t>(address >> 32));
    }
  }

 private:
  // Pads an area, and spares most launches a larger one.
  static constexpr std::uint64_t kHeadroom = 1 << 16;

  struct Evacuee {
    std::shared_ptr<Area> area;
    std::vector<char> contents;
  };

  const Area& area(std::size_t buffer) const {
    if (!own_->of_buffer[buffer].lost) return own_->of_buffer[buffer];
    throw HardwareError("This model was lost while the board's memory grew; make a new Device");
  }

  std::vector<Evacuee> evacuate(std::size_t buffer) {
    std::vector<Evacuee> all;
    for (const auto& share : board_.shares_) {
      const auto areas = share.lock();
      if (!areas || areas->of_buffer[buffer].lost) continue;
      Area& area = areas->of_buffer[buffer];
      std::vector<char> contents(area.bytes);
      if (area.bytes > 0) board_.read(buffer, {area.offset, area.bytes, 0, 1}, contents.data());
      all.push_back({{areas, &area}, std::move(contents)});
    }
    return all;
  }

  void resettle(std::size_t buffer, const std::vector<Evacuee>& all) {
    std::uint64_t total = 0;
    for (const auto& [area, contents] : all) {
      area->lost = !contents.empty();
      area->offset = total;
      total += area->bytes;
    }
    if (total == 0) return;
    const std::uint64_t base = board_.allocate(buffer, total);
    for (const auto& [area, contents] : all) {
      if (area->lost) board_.write(buffer, area->offset, contents.data(), contents.size());
      area->address = base + area->offset;
      area->lost = false;
    }
  }

  Board& board_;
  std::shared_ptr<Areas> own_;
};

}  // namespace demo_host
