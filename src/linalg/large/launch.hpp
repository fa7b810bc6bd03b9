// What the host and the kernels of linalg/large/schedule.hpp share.
//
// A *job* is plain data with a `max_registers` and a `run`. A `*_light_kernels.cpp` defines that,
// includes linalg/large/kernel.hpp, and instantiates `Launcher<this_target, Job>`. A job that is
// `real_only` is not compiled for complex scalars.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/large/matrices.hpp"
#include "platform/launch.hpp"

namespace shoal::large {

struct Blocks {
  std::int64_t parts = 1;  ///< for each matrix
  int lanes = 128;         ///< rounded up to whole warps
  std::size_t on_chip_bytes = 0;
};

template <Target Where, class Job>
struct Launcher {
  static void launch(const Job& job, Dtype dtype, std::int64_t batch, std::int64_t parts,
                     const TeamShape& shape, Queue queue);
};

}  // namespace shoal::large
