// Launches for the kernels that need no tiers of their own. `Where` keeps the linker from taking a
// CPU's launch and a GPU's for the same function.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/target.hpp"

namespace shoal {

template <class Body>
struct PlaceKernel {
  static constexpr int max_registers = Body::max_registers;

  Body body;
  std::int64_t places;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team&, std::int64_t index, std::byte*) const {
    const std::int64_t item = index / places;
    body(item, index - item * places);
  }
};

/// Calls `body(item, place)`, on a lane of its own, for each of the `places` of each matrix. A CPU
/// judges by the bytes that one call reads whether to wake its threads.
template <class Body, Target Where = this_target>
void for_each_place(const Body& body, std::int64_t batch, std::int64_t places, std::size_t bytes,
                    Queue queue) {
  if (places == 0) return;
  const TeamShape shape =
      Where == Target::cpu
          ? TeamShape{.on_chip_stride = static_cast<int>(smaller<std::size_t>(bytes, 1U << 20))}
          : TeamShape{.teams_per_block = 128};
  target::for_each_team<TeamKind::lane>(PlaceKernel<Body>{body, places}, batch * places, shape,
                                        queue);
}

/// `for_each_team` for teams of at most a warp. A single lane runs as a group of one, so that the
/// kernel is compiled once.
template <class Kernel, Target Where = this_target>
void for_each_group(const Kernel& kernel, std::int64_t count, const TeamShape& shape, Queue queue) {
  target::for_each_team<available(Where, TeamKind::group)>(kernel, count, shape, queue);
}

template <class Kernel, Target Where = this_target>
void for_each_block(const Kernel& kernel, std::int64_t count, const TeamShape& shape, Queue queue) {
  target::for_each_team<available(Where, TeamKind::block)>(kernel, count, shape, queue);
}

}  // namespace shoal
