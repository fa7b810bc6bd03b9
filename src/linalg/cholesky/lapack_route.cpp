#include "linalg/cholesky/lapack_route.hpp"

#include <cstdint>

#include "linalg/cholesky/task.hpp"
#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/plan.hpp"

namespace shoal::cholesky {
namespace {

using lapack::Int;

/// Always factors a lower triangle: that of the transpose, whose factor is U^T, for an upper one.
template <class T>
class LapackSolver {
 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines), problem_(problem), n_(static_cast<Int>(problem.rows)) {
    if (routines.cholesky == nullptr) lapack::fail_without(problem, routine());
  }

  static const char* routine() { return "potrf"; }

  T* lay_out(lapack::Scratch& scratch) const { return scratch.take<T>(std::int64_t{n_} * n_); }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, T* a) const {
    const Task task = Task::bind(problem_, buffers);
    const lapack::Matrix<T> factor = lapack::columns(a, n_, n_);
    lapack::copy_lower(lapack::input<T>(task.a, index, n_, n_), factor, true);
    Int info = 0;
    routines_->cholesky("L", &n_, a, &n_, &info, 1);
    // LAPACK goes on after an infinite pivot, and OpenBLAS after a NaN too.
    for (Int k = 0; k < (info > 0 ? info : n_); ++k) {
      if (!is_finite(factor(k, k))) info = k + 1;
    }
    // A blocked potrf stops before it has finished the columns that did not fail.
    if (info > 0 && task.partial) return lapack::info_declined;
    const lapack::Matrix<T> result = lapack::output<T>(task.factor, index, n_, n_);
    if (info > 0) {
      lapack::assign(result, [](Int, Int) { return not_a_number<T>(); });
    } else {
      lapack::copy_lower(factor, result, false);
    }
    return info;
  }

 private:
  const external::LapackRoutines<T>* routines_;
  Problem problem_;
  Int n_;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  lapack::require_indexable(problem, static_cast<double>(problem.rows * problem.rows));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::cholesky
