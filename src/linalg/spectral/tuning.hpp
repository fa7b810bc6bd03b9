// When eigh and svd cut a matrix into blocks, and the sizes of those. Tests shrink them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/large/tuning.hpp"
#include "shoal/problem.hpp"

namespace shoal::spectral {

struct BlockedTuning {
  large::Tuning blocks;
  int leaf = 64;  ///< the most columns that one block divides and conquers: from 4 to 64
  int leaf_lanes = 128;
  bool qr_first = false;                 ///< svd: reduce a matrix that is not square to a triangle
  std::size_t on_chip_limit = SIZE_MAX;  ///< on the poles that are scanned on chip
  int step_limit = 60;                   ///< on steps towards a root
};

BlockedTuning blocked_tuning(const Problem& problem);

/// Whether the workspace has room for the blocked route. The batch has no say in that.
bool may_take_blocks(const Problem& problem);

/// Whether it may, and would beat a block for each matrix.
bool blocks_are_faster(const Problem& problem, Device device);

}  // namespace shoal::spectral
