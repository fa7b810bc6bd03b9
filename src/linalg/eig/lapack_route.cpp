#include "linalg/eig/lapack_route.hpp"

#include "linalg/eig/lapack_solver.hpp"
#include "linalg/lapack/plan.hpp"

namespace shoal::eig {

Plan plan_lapack(const Problem& problem) {
  lapack::require_indexable(problem, static_cast<double>(problem.rows * problem.cols));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::eig
