// For an operation that is made of stages: whether its products are BLAS's too.
#pragma once

#include "shoal/plan.hpp"

namespace shoal::lapack {

inline bool is_by_lapack(const Plan& stage) {
  return stage.device.platform == Platform::cpu && stage.route == Backend::vendor;
}

}  // namespace shoal::lapack
