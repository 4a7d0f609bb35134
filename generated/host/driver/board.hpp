// All that the driver needs of a platform. To port it, implement Board.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "errors.hpp"

namespace demo_host {

// `count` pieces of a buffer, of `bytes` each, that start `stride` bytes apart.
struct Pieces {
  std::uint64_t offset, bytes, stride, count;
};

struct Areas;

// Buffers are numbered as in kPointers. Reads and writes see to any cache or transfer themselves.
class Board {
 public:
  virtual ~Board() = default;
  virtual std::uint32_t read_register(std::uint32_t offset) = 0;
  virtual void write_register(std::uint32_t offset, std::uint32_t value) = 0;
  // Replaces the buffer, and gives its address on the accelerator's bus: a multiple of kAlignment.
  virtual std::uint64_t allocate(std::size_t buffer, std::uint64_t bytes) = 0;
  virtual void write(std::size_t buffer, std::uint64_t offset, const void* from,
                     std::size_t bytes) = 0;
  // The pieces arrive side by side.
  virtual void read(std::size_t buffer, const Pieces& pieces, void* to) = 0;

 private:
  friend class DeviceMemory;
  // What each Device on this board has of its buffers.
  std::vector<std::weak_ptr<Areas>> shares_;
};

// Defined by the one board that a program is linked with.
std::unique_ptr<Board> open_board(const std::string& bitstream, unsigned index);

}  // namespace demo_host
