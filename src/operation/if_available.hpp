// For a route that has another to fall back on.
#pragma once

#include <optional>

#include "shoal/error.hpp"
#include "shoal/plan.hpp"

namespace shoal {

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

}  // namespace shoal
