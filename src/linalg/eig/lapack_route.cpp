#include "linalg/eig/lapack_route.hpp"

#include "linalg/eig/lapack_solver.hpp"
#include "linalg/lapack/plan.hpp"

namespace shoal::eig {

lapack::Solver lapack_solver(const Problem& problem, lapack::Tables tables) {
  lapack::require_indexable(problem, static_cast<double>(problem.rows * problem.cols));
  return lapack::solver_of<LapackSolver>(problem, tables);
}

Plan plan_lapack(const Problem& problem) {
  return lapack::plan_batch(problem, lapack_solver(problem, lapack::system_tables));
}

}  // namespace shoal::eig
