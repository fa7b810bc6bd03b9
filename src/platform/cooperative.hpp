// A cooperative launch: all the blocks of the grid run at once, whatever else the GPU is doing, so
// any of them may wait for any other. Both launches throw Error (unavailable), with nothing
// enqueued, if the stream's part of the GPU cannot hold them all.
#pragma once

#include <functional>

#include "platform/queue.hpp"

namespace shoal::gpu {

/// CUDA's and HIP's.
void launch_kernel_together(const void* kernel, void* argument, const Grid& grid, Queue queue);

/// The emulated lanes'.
void launch_fibers_together(const std::function<void()>& body, const Grid& grid, Queue queue);
void yield_fiber();

}  // namespace shoal::gpu
