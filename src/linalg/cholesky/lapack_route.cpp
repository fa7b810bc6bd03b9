#include "linalg/cholesky/lapack_route.hpp"

#include <cstdint>

#include "linalg/lapack/substitution.hpp"

namespace shoal::cholesky {
namespace {

using lapack::Int;

/// Always factors a lower triangle: that of the transpose, whose factor is U^T, for an upper one.
template <class T>
class LapackSolver {
 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines), n_(static_cast<Int>(problem.rows)), upper_(problem.options.upper) {
    if (routines.cholesky == nullptr) lapack::fail_without(problem, routine());
  }

  static const char* routine() { return "potrf"; }

  T* lay_out(lapack::Scratch& scratch) const { return scratch.take<T>(std::int64_t{n_} * n_); }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, T* a) const {
    const InputView<T> source(as_lower(buffers.inputs[0]), index);
    lapack::load(a, n_, n_, [&](int i, int j) -> T {
      if (i < j) return 0;
      return i == j ? real(source(i, i)) : source(i, j);
    });
    Int info = 0;
    routines_->cholesky("L", &n_, a, &n_, &info, 1);
    // LAPACK goes on after an infinite pivot, and OpenBLAS after a NaN too.
    const auto factor = lapack::columns(a, n_);
    for (Int k = 0; k < (info > 0 ? info : n_); ++k) {
      if (!is_finite(factor(k, k))) return k + 1;
    }
    if (info > 0) return info;
    lapack::write_output<T>(as_lower(buffers.outputs[0]), index, n_, n_, factor);
    return info_ok;
  }

 private:
  template <class Batch>
  [[nodiscard]] Batch as_lower(const Batch& batch) const {
    return upper_ ? transposed(batch) : batch;
  }

  const external::LapackRoutines<T>* routines_;
  Int n_;
  bool upper_;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  if (problem.operation == Operation::cho_solve) return lapack::plan_substitution(problem);
  lapack::require_indexable(problem, static_cast<double>(problem.rows * problem.rows));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::cholesky
