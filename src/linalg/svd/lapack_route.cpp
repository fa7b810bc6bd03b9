#include "linalg/svd/lapack_route.hpp"

#include "core/failure.hpp"

namespace shoal::svd {

Plan plan_lapack(const Problem& problem) { fail(problem, Status::unavailable, "no LAPACK route"); }

}  // namespace shoal::svd
