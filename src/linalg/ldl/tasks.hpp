// The operands of the two kernels of LDL.
#pragma once

#include "core/compiler.hpp"
#include "linalg/direct/job.hpp"

namespace shoal::ldl {

struct FactorTask {
  Input a;
  Output ld;
  Output pivots;
  bool hermitian = false;

  /// An update takes whole tiles, so wider ones would reach further past the diagonal.
  static constexpr int tile_width(std::size_t entry_bytes) { return entry_bytes > 4 ? 2 : 4; }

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

  static constexpr int tile_width(std::size_t /*entry_bytes*/) { return 4; }

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;
};

/// A type of its own, so that it has its own `start`.
template <class Task>
struct Job : direct::TaskJob<Task> {};

}  // namespace shoal::ldl
