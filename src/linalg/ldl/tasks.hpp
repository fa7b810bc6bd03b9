// The operands of the two kernels of LDL.
#pragma once

#include "core/compiler.hpp"
#include "linalg/direct/job.hpp"

namespace shoal::ldl {

inline constexpr int tile_width = 4;

struct FactorTask {
  Input a;
  Output ld;
  Output pivots;
  bool hermitian = false;

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;
};

/// Its matrices are transposed, so that their lines are columns.
struct SolveTask {
  Input ld;
  Input pivots;
  Input b;
  Output x;
  bool hermitian = false;

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;
};

/// A type of its own, so that it has its own `start`.
template <class Task>
struct Job : direct::TaskJob<Task> {};

}  // namespace shoal::ldl
