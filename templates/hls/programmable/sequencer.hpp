// Walks the program over the schedule's tiles, as far as the next fence.
//
// The readers run ahead of the writers, so they must not read what is still to be written. A
// command that reads the work memory, after any that stored to it, therefore ends the dataflow
// region, which returns only when its writes are done. The next region starts with that command.
#ifndef ATTNFORGE_PROGRAMMABLE_SEQUENCER_HPP
#define ATTNFORGE_PROGRAMMABLE_SEQUENCER_HPP

#include "plan_attend.hpp"
#include "plan_pipeline.hpp"

namespace attnforge {
namespace programmable {

// How far a run has come. Each region takes it from the one before.
struct Position {
  std::uint32_t command;
  // Within a repeat: its body, its role and the tile. Outside one, `body_end` is 0.
  std::uint32_t body_start;
  std::uint32_t body_end;
  isa::Role role;
  std::uint32_t tile;
  bool halted;
  std::uint32_t status;
};

// A stray write is dropped and the run goes on; these end it.
constexpr std::uint32_t kFatal = isa::kBadCommand | isa::kWrongHardware | isa::kBadSchedule;

inline bool has_ended(const Position& position) {
#pragma HLS INLINE
  return position.halted || (position.status & kFatal) != 0;
}

inline isa::Command read_command(const isa::Record* commands, std::uint32_t index) {
#pragma HLS INLINE
  isa::Command command;
#pragma HLS ARRAY_PARTITION variable=command.word complete
each_record:
  for (int at = 0; at < isa::kCommandRecords; ++at) {
#pragma HLS PIPELINE II=1
    const isa::Record record = commands[index * isa::kCommandRecords + at];
  each_word:
    for (int i = 0; i < isa::kRecordWords; ++i) {
#pragma HLS UNROLL
      command.word[at * isa::kRecordWords + i] = record.word[i];
    }
  }
  return command;
}

// `invalid` if the check word is wrong.
inline isa::Opcode opcode_of(const isa::Command& command) {
#pragma HLS INLINE
  static_assert(isa::kCheckBits == 16, "a word holds two check words");
  std::uint32_t parity = 0;
each_word:
  for (int i = 0; i < isa::kCommandRecords * isa::kRecordWords; ++i) {
#pragma HLS UNROLL
    parity ^= command.word[i];
  }
  const bool intact = parity >> isa::kCheckBits == parity % (1u << isa::kCheckBits);
  return intact ? isa::decode_header(command).opcode : isa::Opcode::invalid;
}

template <class Cfg>
bool fits(const isa::Setup& needs) {
#pragma HLS INLINE
  return needs.version == Cfg::isa_version && needs.signature == Cfg::signature &&
         (needs.features & ~Cfg::features) == 0 && needs.block_columns <= Cfg::block_columns &&
         needs.wide_columns <= Cfg::wide_columns && needs.accumulator_slots <= Cfg::sum_panels &&
         needs.max_depth <= Cfg::max_depth && needs.norm_width <= Cfg::norm_width;
}

// Checks the program's first command, and gives the position after it.
template <class Cfg>
Position start_run(const isa::Command& first) {
#pragma HLS INLINE
  Position position = {};
  position.command = 1;
  if (opcode_of(first) != isa::Opcode::setup) {
    position.status = isa::kBadCommand;
  } else if (!fits<Cfg>(isa::decode_setup(first))) {
    position.status = isa::kWrongHardware;
  }
  return position;
}

template <class Cfg>
void read_tile(Context<Cfg>& context, const isa::Record* schedule, std::uint32_t index) {
#pragma HLS INLINE
  constexpr int bitmap_records = Context<Cfg>::bitmap_records;
each_record:
  for (int at = 0; at <= bitmap_records; ++at) {
#pragma HLS PIPELINE II=1
    const isa::Record record = schedule[index * (1 + bitmap_records) + at];
    if (at == 0) {
      context.tile = isa::decode_tile(record);
    } else {
      context.ends_square[at - 1] = record;
    }
  }
  const int tokens = context.tile.tokens;
  if (tokens == 0 || tokens > Cfg::token_tile) context.status |= isa::kBadSchedule;
}

// A command between loops.
inline void run_control(const isa::Command& command, Position& position, std::uint32_t& status) {
#pragma HLS INLINE
  const isa::Opcode opcode = opcode_of(command);
  if (opcode == isa::Opcode::repeat) {
    const isa::Repeat repeat = isa::decode_repeat(command);
    position.body_start = ++position.command;
    position.body_end = position.body_start + repeat.body;
    position.role = repeat.role;
    position.tile = 0;
  } else if (opcode == isa::Opcode::halt) {
    position.halted = true;
  } else {
    status |= isa::kBadCommand;
  }
}

// A command of a loop's body. Gives false, having issued nothing, if it must wait for a fence.
template <class Cfg>
bool run_work(const isa::Command& command, Context<Cfg>& context, bool& has_stored,
              const isa::Record* schedule, Stream<Order>& orders) {
#pragma HLS INLINE
  const isa::Opcode opcode = opcode_of(command);
  const isa::Pipeline pipeline = isa::decode_pipeline(command);
  const isa::Map map = isa::decode_map(command);
  const isa::Attend attend = isa::decode_attend(command);

  const bool attends = opcode == isa::Opcode::attend;
  const bool loads = opcode == isa::Opcode::map && map.load != isa::Load::none;
  if (has_stored && (attends || loads || appends<Cfg>(pipeline, context.tile))) return false;
  has_stored |= attends ? attend.result == isa::Result::memory : pipeline.store != isa::Store::none;

  if (attends) {
    plan_attend(context, attend, schedule, orders);
  } else if (opcode == isa::Opcode::product) {
    plan_product(context, pipeline, isa::decode_product(command), orders);
  } else if (opcode == isa::Opcode::map) {
    plan_map(context, pipeline, map, orders);
  } else {
    context.status |= isa::kBadCommand;
    return true;
  }
  if (!attends && pipeline.gather == isa::Gather::moments) {
    plan_norm(pipeline, context.tile, orders);
  }
  return true;
}

template <class Cfg>
void sequence(std::uint32_t tiles, const isa::Record* commands, const isa::Record* schedule,
              isa::Setup setup, Position from, Stream<Order>& orders, Stream<Position>& reached) {
  Position position = from;
  Context<Cfg> context;
  context.work_lines = setup.work_lines;
  context.status = from.status;
  bool has_tile = false;
  bool has_stored = false;
  bool fenced = false;

each_step:
  while (!fenced && !has_ended(position)) {
    const bool in_loop = position.body_end != 0;
    if (in_loop && position.tile == tiles) {
      position.command = position.body_end;
      position.body_end = 0;
    } else if (in_loop && !has_tile) {
      read_tile(context, schedule, position.tile);
      has_tile = context.tile.role == position.role;
      if (!has_tile) ++position.tile;
    } else if (in_loop && position.command == position.body_end) {
      position.command = position.body_start;
      ++position.tile;
      has_tile = false;
    } else {
      const isa::Command command = read_command(commands, position.command);
      if (!in_loop) {
        run_control(command, position, context.status);
      } else if (run_work(command, context, has_stored, schedule, orders)) {
        ++position.command;
      } else {
        fenced = true;
      }
    }
    position.status = context.status;
  }
  issue_end(orders);
  reached.write(position);
}

// The region's last stage, and its only output.
inline void conclude(Stream<Position>& reached, Stream<bool>& saturated, Position& to) {
  Position position = reached.read();
  if (saturated.read()) position.status |= isa::kSaturated;
  to = position;
}

}  // namespace programmable
}  // namespace attnforge

#endif
