#include "platform/team_shape.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>

#include "core/arena.hpp"

namespace shoal {
namespace {

/// The block size, in warps, with the highest occupancy. Among equals the first is taken. A larger
/// block's warps run the same stage at the same time, and so share the instruction cache.
int warps_per_block(const DeviceProperties& device, std::size_t warp_bytes,
                    std::initializer_list<int> choices) {
  constexpr std::size_t reserved = 1024;  // by the driver, for each block
  constexpr std::size_t most_warps = 24;  // that registers leave room for
  const auto resident = [&](std::size_t warps) {
    const std::size_t blocks = (device.on_chip_bytes + reserved) / (warps * warp_bytes + reserved);
    return std::min(blocks * warps, most_warps);
  };
  return std::ranges::max(choices, {}, resident);
}

}  // namespace

std::size_t staggered(std::size_t bytes, int lanes, std::size_t element_bytes) {
  constexpr std::size_t all_banks = 128;
  const std::size_t span =
      lanes == 1 ? element_bytes : std::max<std::size_t>(lanes * element_bytes, 16);
  if (span >= all_banks) return round_up(bytes, 16);
  return odd_multiple(bytes, span);
}

TeamShape single_lanes(const DeviceProperties& device, std::size_t matrix_bytes) {
  if (device.warp_width == 1) return {};
  // The unrolled code of the larger matrices overflows the instruction cache, unless all the warps
  // that a multiprocessor has registers for start together.
  return {.teams_per_block = matrix_bytes >= 128 ? 384 : 128};
}

std::optional<TeamShape> choose_crew(const DeviceProperties& device, int lanes,
                                     std::size_t on_chip_bytes) {
  const int width = device.warp_width;
  lanes = std::min(lanes, width);
  const int teams = width / lanes;
  // Each warp's memory is aligned to 16 bytes.
  const std::size_t stride = round_up(on_chip_bytes, std::max(16 / teams, 1));
  if (stride * teams > device.on_chip_bytes) return std::nullopt;
  return TeamShape{
      .kind = lanes == 1 ? TeamKind::lane : TeamKind::group,
      .lanes = lanes,
      .teams_per_block =
          width == 1 ? 1 : warps_per_block(device, stride * teams, {4, 3, 2, 1, 5, 7}) * teams,
      .on_chip_stride = static_cast<int>(stride)};
}

TeamShape choose_team(const DeviceProperties& device, int lanes, std::size_t on_chip_bytes,
                      std::size_t element_bytes) {
  const int width = device.warp_width;
  // On a CPU the stride estimates a matrix's work. One that needs nothing on chip is a large one.
  if (width == 1)
    return {.on_chip_stride =
                static_cast<int>(on_chip_bytes > 0 ? on_chip_bytes : device.on_chip_bytes)};

  for (; lanes < width; lanes *= 2) {
    const std::size_t stride = staggered(on_chip_bytes, lanes, element_bytes);
    const std::size_t warp_bytes = stride * (width / lanes);
    if (warp_bytes > device.on_chip_bytes) continue;
    return {.kind = lanes == 1 ? TeamKind::lane : TeamKind::group,
            .lanes = lanes,
            .teams_per_block = warps_per_block(device, warp_bytes, {4, 2, 1}) * width / lanes,
            .on_chip_stride = static_cast<int>(stride)};
  }
  return {.kind = TeamKind::block,
          .lanes = std::min(static_cast<int>(round_up(lanes, width)), max_block_size),
          .on_chip_stride = static_cast<int>(on_chip_bytes)};
}

std::optional<TeamShape> choose_lockstep(const DeviceProperties& device, int lanes,
                                         std::size_t on_chip_bytes) {
  const int width = device.warp_width;
  if (lanes <= width || width == 1) return choose_crew(device, lanes, on_chip_bytes);
  TeamShape shape = choose_team(device, lanes, on_chip_bytes, 1);
  on_chip_bytes += exchange_bytes(shape.lanes, width);
  if (on_chip_bytes > device.on_chip_bytes) return std::nullopt;
  shape.on_chip_stride = static_cast<int>(on_chip_bytes);
  return shape;
}

TeamShape team_off_chip(const DeviceProperties& device, int lanes, std::size_t bytes) {
  if (device.warp_width == 1) {
    return {.on_chip_stride = static_cast<int>(std::min(bytes, device.on_chip_bytes))};
  }
  if (lanes > device.warp_width) return {.kind = TeamKind::block, .lanes = lanes};
  return {.kind = TeamKind::group, .lanes = lanes, .teams_per_block = 128 / lanes};
}

int lanes_for(std::int64_t wanted, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(wanted, 1, most))));
}

}  // namespace shoal
