#include "linalg/eigh/lapack_route.hpp"

#include "core/failure.hpp"

namespace shoal::eigh {

Plan plan_lapack(const Problem& problem) { fail(problem, Status::unavailable, "no LAPACK route"); }

}  // namespace shoal::eigh
