// Plans for tridiagonal systems.
#pragma once

#include <cstddef>

#include "shoal/plan.hpp"

namespace shoal::tridiagonal_solve {

/// Tests shrink these, so that short systems reach every kernel.
struct Tuning {
  int serial_rows = 16;  ///< one lane solves a system up to this long
  int part_rows = 17;    ///< what a lane should have of a longer one
  /// A system whose diagonals, one right-hand side and solution fit this is one tile.
  std::size_t whole_bytes = std::size_t{48} * 1024;
  int tile_parts = 16;
  int run = 64;  ///< the links that one team merges: a power of two
};

std::size_t workspace_per_matrix(const Problem& problem);

Plan plan(const Problem& problem, Device device);
Plan plan_tuned(const Problem& problem, Device device, const Tuning& tuning);

}  // namespace shoal::tridiagonal_solve
