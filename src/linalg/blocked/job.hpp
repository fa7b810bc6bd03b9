// What the host and the kernels of a blocked route share.
//
// A job is a struct of arguments with a `max_registers` and a `run`. A `*_kernels.cpp` includes
// linalg/blocked/kernel.hpp, defines `run`, and ends with
// `SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<Job>)`. A `real_only` job is not compiled for complex
// scalars.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/blocked/matrices.hpp"
#include "platform/team_shape.hpp"

namespace shoal::blocked {

/// The thread blocks of a launch.
struct Blocks {
  std::int64_t parts = 1;  ///< for each matrix
  int lanes = 128;         ///< rounded up to whole warps
  std::size_t on_chip_bytes = 0;
};

/// A job with a thread block for each part of each matrix.
template <class Job>
struct InParts {
  Job job;
  std::int64_t batch;
  std::int64_t parts;
  TeamShape shape;
};

}  // namespace shoal::blocked
