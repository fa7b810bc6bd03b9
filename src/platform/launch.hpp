// How a batch is dealt out to teams, as plain host data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "shoal/devices.hpp"

namespace shoal {

/// The two compilations of a kernel's source: for the CPU, and for the GPU of this build.
enum class Target : std::uint8_t { cpu, gpu };

enum class TeamKind : std::uint8_t {
  lane,   ///< one lane, or one CPU thread
  group,  ///< a power of two of lanes, at most a warp
  block,  ///< whole warps
};

struct TeamShape {
  TeamKind kind = TeamKind::lane;
  int lanes = 1;
  int teams_per_block = 1;
  int on_chip_stride = 0;  ///< bytes from one team's on-chip memory to the next one's
};

struct Queue {
  int ordinal = 0;
  Stream stream = nullptr;
};

struct Grid {
  int blocks = 0;
  int threads = 0;
  std::size_t shared_bytes = 0;
};

inline constexpr int max_block_size = 512;

/// On-chip bytes that a block keeps for its reductions: one double for each warp.
inline constexpr int block_exchange_bytes = 128;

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

/// Teams of one lane that each keep a matrix of so many bytes in registers.
TeamShape single_lanes(const DeviceProperties& device, std::size_t matrix_bytes);

inline bool fits(const DeviceProperties& device, std::size_t on_chip_bytes) {
  return on_chip_bytes + block_exchange_bytes <= device.on_chip_bytes;
}

}  // namespace shoal
