// A cooperative launch: all the blocks of the grid run at once, whatever else the GPU is doing, so
// any of them may wait for any other.
#pragma once

#include "platform/gpu/for_each_team.hpp"

namespace shoal::gpu {

#ifdef SHOAL_TARGET_EMULATED

void launch_grid_together(const std::function<void()>& body, const Grid& grid, Queue queue);

/// For a loop that waits for another lane, of any block.
void give_way();

#else

void launch_kernel_together(const void* kernel, void* argument, const Grid& grid, Queue queue);

template <class Body>
void launch_grid_together(Body body, const Grid& grid, Queue queue) {
  launch_kernel_together(reinterpret_cast<const void*>(&grid_kernel<Body>), &body, grid, queue);
}

SHOAL_DEVICE void give_way() {}

#endif

/// `for_each_team` for thread blocks. Throws Error (unavailable), with nothing enqueued, if the
/// stream's part of the GPU cannot hold them all.
template <class Kernel>
void for_blocks_together(const Kernel& kernel, int count, const TeamShape& shape, Queue queue) {
  const std::size_t bytes = block_exchange_bytes + shape.on_chip_stride;
  launch_grid_together(TeamGrid<TeamKind::block, Kernel>{{kernel, shape, 0, count}},
                       {.blocks = count, .threads = shape.lanes, .shared_bytes = bytes}, queue);
}

}  // namespace shoal::gpu
