// Shows what a plan would launch, on whichever GPU the emulated devices are `posing_as`.
#pragma once

#include <functional>

#include "platform/queue.hpp"

namespace shoal::gpu {

struct Rehearsal {
  /// `together` is whether all of the grid's blocks must run at once.
  std::function<void(const Grid& grid, bool together)> on_launch;
};

/// While this is set, launches are reported and not run, and no operand is touched. The vendor's
/// BLAS is not called either, so the kernels that stand in for it are reported too.
inline thread_local const Rehearsal* rehearsal = nullptr;

}  // namespace shoal::gpu
