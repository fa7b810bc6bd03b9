// What the plan of cholesky_update hands to its kernel.
#pragma once

#include "platform/launch.hpp"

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

template <Target Where>
struct Kernels {
  static void launch(const Job& job, Queue queue);
};

}  // namespace shoal::cholesky_update
