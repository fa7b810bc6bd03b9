#include "linalg/lu/lapack_route.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "linalg/lapack/substitution.hpp"
#include "linalg/lu/determinant.hpp"
#include "linalg/lu/task.hpp"

namespace shoal::lu {
namespace {

using lapack::Int;

/// For the operations that begin by factoring.
template <class T>
class LapackSolver {
  struct Arrays {
    T* a;
    T* x;
    Int* pivots;  ///< from 1
    Int* order;
    Shifts* shifts;
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        substitution_(routines, problem, static_cast<Int>(Task::needs(problem).sides)),
        operation_(problem.operation),
        options_(problem.options),
        equilibrates_(equilibrates(problem)),
        m_(static_cast<Int>(problem.rows)),
        n_(static_cast<Int>(problem.cols)) {
    if (routines.lu == nullptr) lapack::fail_without(problem, routine());
  }

  static const char* routine() { return "getrf"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {scratch.take<T>(std::int64_t{m_} * n_), substitution_.lay_out(scratch),
            scratch.take<Int>(steps()), scratch.take<Int>(m_), scratch.take<Shifts>(m_)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays x) const {
    // What LAPACK makes of a NaN, as a pivot or beside a zero, differs from build to build.
    if (!lapack::load(x.a, m_, n_, InputView<T>(buffers.inputs[0], index))) {
      return lapack::info_declined;
    }
    if (equilibrates_ &&
        lapack::may_leave_range(x.a, std::int64_t{n_} * n_, unscaled_exponent<Real<T>>)) {
      equilibrate(LaneTeam{}, StridedView<T>{x.a, 1, n_}, n_, x.shifts);
    } else {
      x.shifts = nullptr;
    }
    Int ignored = 0;
    routines_->lu(&m_, &n_, x.a, &m_, x.pivots, &ignored);
    const std::int32_t info = lapack::diagonal_info(x.a, m_, n_);
    if (info == lapack::info_declined) return info;
    lapack::order_rows(x.order, m_, steps(), [&](Int k) { return x.pivots[k] - 1; });

    if (operation_ == Operation::lu_factor) {
      store_factors(x, buffers.outputs, index);
      return info;
    }
    if (operation_ == Operation::det || operation_ == Operation::slogdet) {
      store_determinant(x, buffers.outputs, index);
    } else {
      store_solution(x, info != info_ok, buffers, index);
    }
    if (!options_.factors) return info;
    if (x.shifts != nullptr) {
      unscale_factors(LaneTeam{}, StridedView<T>{x.a, 1, n_}, n_, x.shifts,
                      [&](int k) { return x.pivots[k] - 1; });
    }
    store_factors(x, buffers.outputs.last(2), index);
    return info;
  }

 private:
  [[nodiscard]] Int steps() const { return std::min(m_, n_); }

  void store_factors(const Arrays& x, std::span<const Output> outputs, std::int64_t index) const {
    lapack::write_output<T>(outputs[0], index, m_, n_, lapack::columns(x.a, m_));
    lapack::write_output<Int>(outputs[1], index, steps(), 1, [&](std::int64_t k, std::int64_t) {
      return x.pivots[k] - (options_.from_one ? 0 : 1);
    });
    if (!options_.permutation) return;
    lapack::write_output<Int>(outputs[2], index, m_, 1, lapack::columns(x.order, m_));
  }

  void store_determinant(const Arrays& x, std::span<const Output> outputs,
                         std::int64_t index) const {
    Determinant<T> determinant(Scaling{x.shifts, n_}.of_determinant());
    for (Int k = 0; k < n_; ++k) {
      determinant.multiply(lapack::columns(x.a, n_)(k, k));
      if (x.pivots[k] != k + 1) determinant.negate();
    }
    if (operation_ == Operation::det) {
      matrix_of<T>(outputs[0], index)(0, 0) = determinant.value();
    } else {
      matrix_of<T>(outputs[0], index)(0, 0) = determinant.sign();
      matrix_of<Real<T>>(outputs[1], index)(0, 0) = determinant.log_abs();
    }
  }

  /// An inverse is found by solving A X = I, which keeps that residual small.
  void store_solution(const Arrays& x, bool singular, const Buffers& buffers,
                      std::int64_t index) const {
    const Int sides = substitution_.sides();
    if (sides == 0) return;
    if (operation_ == Operation::inv) {
      lapack::load(x.x, n_, n_, [&](int i, int j) { return x.order[i] == j ? T{1} : T{0}; });
    } else {
      const InputView<T> b(buffers.inputs[1], index);
      lapack::load(x.x, n_, sides, [&](int i, int j) { return b(x.order[i], j); });
    }
    std::vector<Shifts> shifts;
    for (Int i = 0; x.shifts != nullptr && i < n_; ++i) {
      shifts.push_back({x.shifts[x.order[i]].row, x.shifts[i].col});
    }
    substitution_.solve(x.a, singular, {{.upper = false, .unit_diagonal = true}, {.upper = true}},
                        x.x, shifts.empty() ? nullptr : shifts.data());
    lapack::write_output<T>(buffers.outputs[0], index, n_, sides, lapack::columns(x.x, n_));
  }

  const external::LapackRoutines<T>* routines_;
  lapack::Substitution<T> substitution_;
  Operation operation_;
  Options options_;
  bool equilibrates_;
  Int m_;
  Int n_;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  lapack::require_indexable(
      problem,
      static_cast<double>(problem.rows * std::max(problem.cols, Task::needs(problem).sides)));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::lu
