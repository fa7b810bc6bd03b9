// How a batch is dealt out to teams, as plain host data.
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
  /// Bytes from one team's on-chip memory to the next one's. A CPU has all its room anyway, and
  /// takes this for the size of an item's work, to judge whether to wake its threads.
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

/// An odd multiple of what one team reads at once, so that a warp's teams use different banks.
std::size_t staggered(std::size_t bytes, int lanes, std::size_t element_bytes);

/// The team nearest to `lanes` that the device can give `on_chip_bytes` each, if one matrix fits
/// at all: see `fits`. The memory is aligned to 16 bytes, or to `element_bytes` for a single lane.
TeamShape choose_team(const DeviceProperties& device, int lanes, std::size_t on_chip_bytes,
                      std::size_t element_bytes);

/// Teams of `lanes`, or of a warp if that is fewer, with `on_chip_bytes` each and no gap between.
/// Nothing if a warp of them does not fit.
std::optional<TeamShape> choose_crew(const DeviceProperties& device, int lanes,
                                     std::size_t on_chip_bytes);

/// Lockstep teams of about so many lanes, with `on_chip_bytes` each. Nothing if they do not fit.
std::optional<TeamShape> choose_lockstep(const DeviceProperties& device, int lanes,
                                         std::size_t on_chip_bytes);

/// Teams of so many lanes, a power of two, that work on `bytes` and keep nothing on chip.
TeamShape team_off_chip(const DeviceProperties& device, int lanes, std::size_t bytes);

/// The least power of two that is no less than `wanted`, but at most `most`.
int lanes_for(std::int64_t wanted, int most);

/// Teams of one lane that each keep a matrix of so many bytes in registers.
TeamShape single_lanes(const DeviceProperties& device, std::size_t matrix_bytes);

inline bool fits(const DeviceProperties& device, std::size_t on_chip_bytes) {
  return on_chip_bytes + block_exchange_bytes <= device.on_chip_bytes;
}

}  // namespace shoal
