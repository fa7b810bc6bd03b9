// What the plan of pivots_to_permutation hands to its kernels.
#pragma once

#include "platform/team_shape.hpp"

namespace shoal::permutation {

struct Job {
  std::int64_t batch = 0;
  int size = 0;
  int pivot_count = 0;
  bool traced = false;  ///< a lane for each entry, in place of a team that swaps
  TeamShape shape;

  Input pivots;
  Output permutation;
  std::int32_t* info = nullptr;
};

}  // namespace shoal::permutation
