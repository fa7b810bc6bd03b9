#include "linalg/ldl/lapack_route.hpp"

#include <algorithm>
#include <cstdint>

#include "linalg/lapack/operands.hpp"
#include "linalg/lapack/plan.hpp"
#include "team/scaling.hpp"

namespace shoal::ldl {
namespace {

using lapack::Int;

template <class T>
class LapackSolver {
  struct Arrays {
    T* a;
    T* work;
    Int* pivots;
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : hermitian_(is_complex_v<T> && problem.options.hermitian),
        factor_(hermitian_ ? routines.hermitian_ldl : routines.symmetric_ldl),
        n_(static_cast<Int>(problem.rows)) {
    if (factor_ == nullptr) lapack::fail_without(problem, routine());
    T answer{0};
    Int ignored = 0;
    const Int query = -1;
    factor_("L", &n_, &answer, &n_, &ignored, &answer, &query, &ignored, 1);
    work_size_ = std::max(lapack::queried_size(answer), 1);
  }

  [[nodiscard]] const char* routine() const { return hermitian_ ? "hetrf" : "sytrf"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {scratch.take<T>(std::int64_t{n_} * n_), scratch.take<T>(work_size_),
            scratch.take<Int>(n_)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays x) const {
    const InputView<T> a(buffers.inputs[0], index);
    Range<T> range;
    const bool finite = lapack::load(x.a, n_, n_, [&](int i, int j) {
      if (i < j) return T{0};
      const T entry = i == j && hermitian_ ? T{real(a(i, j))} : a(i, j);
      range.add(entry);
      return entry;
    });
    if (!finite || range.needs_headroom()) return lapack::info_declined;
    Int info = 0;
    factor_("L", &n_, x.a, &n_, x.pivots, x.work, &work_size_, &info, 1);
    // The reciprocal of a subnormal pivot overflows. At a zero column, the blocked code of some
    // releases leaves entries that it has not updated.
    if (info != 0 || !lapack::all_finite(x.a, std::int64_t{n_} * n_)) return lapack::info_declined;
    lapack::write_output<T>(buffers.outputs[0], index, n_, n_, lapack::columns(x.a, n_));
    lapack::write_output<Int>(buffers.outputs[1], index, n_, 1, lapack::columns(x.pivots, n_));
    return info_ok;
  }

 private:
  bool hermitian_;
  typename external::LapackRoutines<T>::Ldl* factor_;
  Int n_;
  Int work_size_ = 0;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  lapack::require_indexable(problem, static_cast<double>(problem.rows * problem.rows));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::ldl
