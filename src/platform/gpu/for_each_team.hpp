// Deals a batch out to the teams of a grid. See platform/target.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/gpu/teams.hpp"
#include "platform/launch.hpp"

namespace shoal::gpu {

template <TeamKind Kind, class Kernel>
struct TeamGrid {
  static constexpr int max_registers = Kernel::max_registers;

  Kernel kernel;
  TeamShape shape;
  std::int64_t first;
  std::int64_t count;

  SHOAL_DEVICE void operator()() const {
    std::byte* on_chip = shared_memory();
    if constexpr (Kind == TeamKind::block) {
      kernel(BlockTeam(on_chip), first + block_index(), on_chip + block_exchange_bytes);
    } else {
      const int team = Kind == TeamKind::lane ? thread_index() : thread_index() / shape.lanes;
      const std::int64_t item = first + (block_index() * shape.teams_per_block + team);
      if (item >= count) return;
      on_chip += static_cast<std::ptrdiff_t>(team * shape.on_chip_stride);
      if constexpr (Kind == TeamKind::lane) {
        kernel(LaneTeam{}, item, on_chip);
      } else {
        kernel(GroupTeam(shape.lanes), item, on_chip);
      }
    }
  }
};

template <TeamKind Kind, class Kernel>
struct CrewGrid {
  static constexpr int max_registers = Kernel::max_registers;

  Kernel kernel;
  TeamShape shape;
  std::int64_t first;
  std::int64_t count;

  SHOAL_DEVICE void operator()() const {
    const int shift = Kind == TeamKind::lane ? 0 : highest_bit(shape.lanes);
    const WarpTeam warp;
    const int before = (thread_index() - warp.rank()) >> shift;
    const std::int64_t item = first + (block_index() * shape.teams_per_block + before);
    if (item >= count) return;
    const int capacity = warp.size() >> shift;
    const Crew<WarpTeam> crew{
        warp,
        item,
        static_cast<int>(smaller<std::int64_t>(count - item, capacity)),
        capacity,
        warp.rank() >> shift,
        shared_memory() + static_cast<std::ptrdiff_t>(before * shape.on_chip_stride)};
    if constexpr (Kind == TeamKind::lane) {
      kernel(LaneTeam{}, crew);
    } else {
      kernel(GroupTeam(shape.lanes), crew);
    }
  }
};

template <TeamKind Kind, class Body, class Kernel>
void launch_in_parts(const Kernel& kernel, std::int64_t count, const TeamShape& shape,
                     Queue queue) {
  // HIP counts a grid's threads in 32 bits.
  constexpr std::int64_t max_blocks = (std::int64_t{1} << 30) / max_block_size;
  const std::int64_t teams = shape.teams_per_block;
  const std::size_t reserved = Kind == TeamKind::block ? block_exchange_bytes : 0;
  for (std::int64_t first = 0; first < count; first += max_blocks * teams) {
    const std::int64_t blocks = smaller((count - first + teams - 1) / teams, max_blocks);
    const Grid grid{.blocks = static_cast<int>(blocks),
                    .threads = shape.lanes * shape.teams_per_block,
                    .shared_bytes = reserved + teams * shape.on_chip_stride};
    launch_grid(Body{kernel, shape, first, count}, grid, queue);
  }
}

template <TeamKind Kind, class Kernel>
void for_each_team(const Kernel& kernel, std::int64_t count, const TeamShape& shape, Queue queue) {
  launch_in_parts<Kind, TeamGrid<Kind, Kernel>>(kernel, count, shape, queue);
}

template <TeamKind Kind, class Kernel>
void for_each_crew(const Kernel& kernel, std::int64_t count, const TeamShape& shape, Queue queue) {
  launch_in_parts<Kind, CrewGrid<Kind, Kernel>>(kernel, count, shape, queue);
}

}  // namespace shoal::gpu
