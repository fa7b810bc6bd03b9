// What the plan of cholesky_update hands to its kernel.
#pragma once

#include "platform/team_shape.hpp"

namespace shoal::cholesky_update {

struct Job {
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 0;
  int n = 0;
  TeamShape shape;

  Input r;
  Input w;
  Output factor;
  std::int32_t* info = nullptr;
};

}  // namespace shoal::cholesky_update
