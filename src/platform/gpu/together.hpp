// The kernel's side of platform/cooperative.hpp.
#pragma once

#include "platform/cooperative.hpp"
#include "platform/gpu/for_each_team.hpp"

namespace shoal::gpu {

/// For a loop that waits for another lane, of any block.
SHOAL_DEVICE void give_way() {
#ifdef SHOAL_TARGET_EMULATED
  yield_fiber();
#endif
}

/// `for_each_team` for thread blocks that all run at once.
template <class Kernel>
void for_blocks_together(const Kernel& kernel, int count, const TeamShape& shape, Queue queue) {
  using Body = TeamGrid<TeamKind::block, Kernel>;
  const std::size_t bytes = block_exchange_bytes + shape.on_chip_stride;
  const Grid grid{.blocks = count, .threads = shape.lanes, .shared_bytes = bytes};
#ifdef SHOAL_TARGET_EMULATED
  launch_fibers_together(Body{{kernel, shape, 0, count}}, grid, queue);
#else
  Body body{{kernel, shape, 0, count}};
  launch_kernel_together(reinterpret_cast<const void*>(&grid_kernel<Body>), &body, grid, queue);
#endif
}

}  // namespace shoal::gpu
