// For an operation that is made of stages: whether its products are BLAS's too.
#pragma once

#include <optional>

#include "shoal/error.hpp"
#include "shoal/plan.hpp"

namespace shoal::lapack {

inline bool is_by_lapack(const Plan& stage) {
  return stage.device.platform == Platform::cpu && stage.route == Backend::vendor;
}

/// What `make()` plans, or nothing if the library cannot serve the problem.
template <class Make>
std::optional<Plan> if_available(const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    if (error.status() != Status::unavailable) throw;
    return std::nullopt;
  }
}

}  // namespace shoal::lapack
