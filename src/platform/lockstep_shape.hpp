// The host's side of platform/lockstep.hpp.
#pragma once

#include <cstddef>
#include <optional>

#include "platform/launch.hpp"

namespace shoal {

/// The most that a reduction over a block passes on from each warp.
inline constexpr int lockstep_exchange_bytes = 48;

constexpr int exchange_bytes(int lanes, int warp_width) {
  return lanes > warp_width ? lanes / warp_width * lockstep_exchange_bytes : 0;
}

/// Teams of about so many lanes, with `on_chip_bytes` each. Nothing if they do not fit.
inline std::optional<TeamShape> choose_lockstep(const DeviceProperties& device, int lanes,
                                                std::size_t on_chip_bytes) {
  const int width = device.warp_width;
  if (lanes <= width || width == 1) return choose_crew(device, lanes, on_chip_bytes);
  TeamShape shape = choose_team(device, lanes, on_chip_bytes, 1);
  on_chip_bytes += exchange_bytes(shape.lanes, width);
  if (on_chip_bytes > device.on_chip_bytes) return std::nullopt;
  shape.on_chip_stride = static_cast<int>(on_chip_bytes);
  return shape;
}

}  // namespace shoal
