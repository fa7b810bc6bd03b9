// Distributes a batch over the teams of a grid. See platform/kernel.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/gpu/lockstep.hpp"
#include "platform/gpu/teams.hpp"
#include "platform/team_shape.hpp"

namespace shoal::gpu {

/// The items from `first` on, for the teams of one launch.
template <class Kernel>
struct GridItems {
  static constexpr int max_registers = Kernel::max_registers;

  Kernel kernel;
  TeamShape shape;
  std::int64_t first;
  std::int64_t count;

  /// The item of a team of this thread block. It may be past the end of the batch.
  [[nodiscard]] SHOAL_DEVICE std::int64_t item_of(int team) const {
    return first + (block_index() * shape.teams_per_block + team);
  }

  [[nodiscard]] SHOAL_DEVICE int memory_of(int team) const { return team * shape.on_chip_stride; }

  /// The crew of `capacity` teams whose first has `item`.
  template <concepts::Team Lanes>
  [[nodiscard]] SHOAL_DEVICE Crew<Lanes> crew_of(const Lanes& lanes, std::int64_t item,
                                                 int capacity, int own, std::byte* on_chip) const {
    return {lanes,    item, static_cast<int>(smaller<std::int64_t>(count - item, capacity)),
            capacity, own,  on_chip};
  }
};

template <TeamKind Kind, class Kernel>
struct TeamGrid : GridItems<Kernel> {
  SHOAL_DEVICE void operator()() const {
    std::byte* on_chip = shared_memory();
    if constexpr (Kind == TeamKind::block) {
      // The reduction buffer gets an address register of its own. A reduction's loop may count in
      // that register, and CUDA 13.0's assembler would still derive later addresses from it.
      this->kernel(BlockTeam(shared_memory()), this->first + block_index(),
                   on_chip + block_exchange_bytes);
    } else {
      const int team = Kind == TeamKind::lane ? thread_index() : thread_index() / this->shape.lanes;
      const std::int64_t item = this->item_of(team);
      if (item >= this->count) return;
      on_chip += this->memory_of(team);
      if constexpr (Kind == TeamKind::lane) {
        this->kernel(LaneTeam{}, item, on_chip);
      } else {
        this->kernel(GroupTeam(this->shape.lanes), item, on_chip);
      }
    }
  }
};

template <TeamKind Kind, class Kernel>
struct CrewGrid : GridItems<Kernel> {
  SHOAL_DEVICE void operator()() const {
    const int shift = Kind == TeamKind::lane ? 0 : highest_bit(this->shape.lanes);
    const WarpTeam warp;
    const int before = (thread_index() - warp.rank()) >> shift;
    const std::int64_t item = this->item_of(before);
    if (item >= this->count) return;
    const Crew crew = this->crew_of(warp, item, warp.size() >> shift, warp.rank() >> shift,
                                    shared_memory() + this->memory_of(before));
    if constexpr (Kind == TeamKind::lane) {
      this->kernel(LaneTeam{}, crew);
    } else {
      this->kernel(GroupTeam(this->shape.lanes), crew);
    }
  }
};

template <class Kernel>
struct LockstepGrid : GridItems<Kernel> {
  SHOAL_DEVICE void operator()() const {
    const int lanes = Kernel::single_lane ? 1 : this->shape.lanes;
    const bool is_block = lanes > warp_width();
    const int rank = is_block ? thread_index() : thread_index() & (warp_width() - 1);
    const int shift = is_block ? 16 : highest_bit(lanes);
    const int before = (thread_index() - rank) >> shift;
    const std::int64_t item = this->item_of(before);
    if (item >= this->count) return;
    std::byte* const on_chip = shared_memory() + this->memory_of(before);
    const Crew crew = this->crew_of(LockstepTeam(rank, larger(lanes, warp_width()), on_chip), item,
                                    is_block ? 1 : warp_width() >> shift, rank >> shift,
                                    on_chip + exchange_bytes(lanes, warp_width()));
    if constexpr (Kernel::single_lane) {
      this->kernel(LaneTeam{}, crew);
    } else {
      this->kernel(LockstepTeam(rank & ((1 << shift) - 1), lanes, on_chip), crew);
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
    launch_grid(Body{{kernel, shape, first, count}}, grid, queue);
  }
}

/// A single lane can run as a group of one.
constexpr bool serves(TeamKind compiled, TeamKind wanted) {
  return compiled == wanted || (compiled == TeamKind::group && wanted == TeamKind::lane);
}

template <TeamKind Kind, TeamKind... Others, class Kernel>
void for_each_team(const Kernel& kernel, std::int64_t count, const TeamShape& shape, Queue queue) {
  if (sizeof...(Others) == 0 || serves(Kind, shape.kind)) {
    launch_in_parts<Kind, TeamGrid<Kind, Kernel>>(kernel, count, shape, queue);
  } else if constexpr (sizeof...(Others) > 0) {
    for_each_team<Others...>(kernel, count, shape, queue);
  }
}

template <TeamKind Kind, TeamKind... Others, class Kernel>
void for_each_crew(const Kernel& kernel, std::int64_t count, const TeamShape& shape, Queue queue) {
  if (sizeof...(Others) == 0 || serves(Kind, shape.kind)) {
    launch_in_parts<Kind, CrewGrid<Kind, Kernel>>(kernel, count, shape, queue);
  } else if constexpr (sizeof...(Others) > 0) {
    for_each_crew<Others...>(kernel, count, shape, queue);
  }
}

template <class Kernel>
void for_each_in_lockstep(const Kernel& kernel, std::int64_t count, const TeamShape& shape,
                          Queue queue) {
  launch_in_parts<TeamKind::group, LockstepGrid<Kernel>>(kernel, count, shape, queue);
}

}  // namespace shoal::gpu
