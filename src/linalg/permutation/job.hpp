// What the plan of pivots_to_permutation hands to its kernels.
#pragma once

#include "platform/team_shape.hpp"

namespace shoal::permutation {

struct Job {
  std::int64_t batch = 0;
  int size = 0;
  int pivot_count = 0;
  bool traced = false;  ///< each lane traces an entry back through the swaps; else one lane swaps
  TeamShape shape;

  Input pivots;
  Output permutation;
  std::int32_t* info = nullptr;
};

}  // namespace shoal::permutation
