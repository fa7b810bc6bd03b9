// Launch configurations: the lanes and shared memory of a team, and the teams of a thread block.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "platform/team.hpp"
#include "shoal/devices.hpp"

namespace shoal {

struct TeamShape {
  TeamKind kind = TeamKind::lane;
  int lanes = 1;
  int teams_per_block = 1;
  /// Bytes from one team's shared memory to the next one's. A CPU thread has a fixed buffer, so
  /// there this is an estimate of an item's work, which sets the size of a thread's chunks.
  int on_chip_stride = 0;
};

inline constexpr int max_block_size = 512;

/// On-chip bytes that a block keeps for its reductions: one double for each warp.
inline constexpr int block_exchange_bytes = 128;

/// The most that a reduction over a block of lockstep lanes passes on from each warp.
inline constexpr int lockstep_exchange_bytes = 48;

constexpr int exchange_bytes(int lanes, int warp_width) {
  return lanes > warp_width ? lanes / warp_width * lockstep_exchange_bytes : 0;
}

/// Pads `bytes` to an odd multiple of what one team reads at once, so that a warp's teams have no
/// bank conflicts.
std::size_t staggered(std::size_t bytes, int lanes, std::size_t element_bytes);

/// The smallest team of at least `lanes`, up to `max_block_size`, that can have `on_chip_bytes`.
/// The caller has checked `fits`. The memory is aligned to 16 bytes, or to `element_bytes` for a
/// single lane.
TeamShape choose_team(const DeviceProperties& device, int lanes, std::size_t on_chip_bytes,
                      std::size_t element_bytes);

/// Teams of `lanes`, or of a warp if that is fewer, with `on_chip_bytes` each and no gap between.
/// Nothing if a warp of them does not fit.
std::optional<TeamShape> choose_crew(const DeviceProperties& device, int lanes,
                                     std::size_t on_chip_bytes);

/// Lockstep teams of about so many lanes, with `on_chip_bytes` each. Nothing if they do not fit.
std::optional<TeamShape> choose_lockstep(const DeviceProperties& device, int lanes,
                                         std::size_t on_chip_bytes);

/// Teams of `lanes`, a power of two, with no shared memory. `bytes` estimates an item's work.
TeamShape team_off_chip(const DeviceProperties& device, int lanes, std::size_t bytes);

/// The least power of two that is no less than `wanted`, but at most `most`.
int lanes_for(std::int64_t wanted, int most);

/// Teams of one lane that each keep a matrix of so many bytes in registers.
TeamShape single_lanes(const DeviceProperties& device, std::size_t matrix_bytes);

/// Whether one thread block can have `on_chip_bytes`, beside the buffer for its reductions.
inline bool fits(const DeviceProperties& device, std::size_t on_chip_bytes) {
  return on_chip_bytes + block_exchange_bytes <= device.on_chip_bytes;
}

}  // namespace shoal
