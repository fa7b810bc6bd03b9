#include "platform/launch.hpp"

#include <algorithm>

#include "core/arena.hpp"

namespace shoal {
namespace {

/// An odd multiple of what one team reads at once, so that a warp's teams use different banks.
std::size_t staggered(std::size_t bytes, int lanes, std::size_t element_bytes) {
  constexpr std::size_t all_banks = 128;
  const std::size_t span =
      lanes == 1 ? element_bytes : std::max<std::size_t>(lanes * element_bytes, 16);
  if (span >= all_banks) return round_up(bytes, 16);
  return (round_up(bytes, span) / span | 1U) * span;
}

}  // namespace

TeamShape choose_team(const DeviceProperties& device, int lanes, std::size_t on_chip_bytes,
                      std::size_t element_bytes) {
  const int width = device.warp_width;
  if (width == 1) return {.on_chip_stride = static_cast<int>(on_chip_bytes)};

  for (; lanes < width; lanes *= 2) {
    const std::size_t stride = staggered(on_chip_bytes, lanes, element_bytes);
    const std::size_t warp_bytes = stride * (width / lanes);
    if (warp_bytes > device.on_chip_bytes) continue;
    // Small blocks pack a multiprocessor best, until its limit on their number is what binds.
    const int warps = warp_bytes * 32 < device.on_chip_bytes ? 2 : 1;
    return {.kind = lanes == 1 ? TeamKind::lane : TeamKind::group,
            .lanes = lanes,
            .teams_per_block = warps * width / lanes,
            .on_chip_stride = static_cast<int>(stride)};
  }
  return {.kind = TeamKind::block,
          .lanes = std::min(static_cast<int>(round_up(lanes, width)), max_block_size),
          .on_chip_stride = static_cast<int>(on_chip_bytes)};
}

}  // namespace shoal
