// What only the tests of eigh and svd ask of a route.
#pragma once

#include <optional>

#include "support/routes.hpp"

namespace shoal::test {

/// The route with a cap that only a diagonal matrix meets, if its cap can be lowered.
std::optional<Route> without_iterations(Route route);

}  // namespace shoal::test
