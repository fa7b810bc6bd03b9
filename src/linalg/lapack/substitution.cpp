#include "linalg/lapack/substitution.hpp"

#include "team/swaps.hpp"

namespace shoal::lapack {
namespace {

/// Reads the factor in place, and solves in the output. x op(A) = b is op(A)^T x^T = b^T.
template <class T>
class FactorSolver {
  struct Arrays {
    T* room;  ///< for a factor with neither contiguous rows nor contiguous columns
    T* work;
  };

 public:
  FactorSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        operation_(problem.operation),
        options_(problem.options),
        n_(static_cast<Int>(problem.rows)),
        sides_(static_cast<Int>(problem.right_hand_sides)) {}

  [[nodiscard]] const char* routine() const { return substitution_routine(*routines_, n_, sides_); }

  Arrays lay_out(Scratch& scratch) const {
    return {scratch.take<T>(std::int64_t{n_} * n_), scratch.take<T>(substitution_work<T>(n_))};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays arrays) const {
    const auto from_left = [&](auto batch) { return options_.right ? transposed(batch) : batch; };
    ConstMatrix<T> a = input<T>(buffers.inputs[0], index, n_, n_);
    const Matrix<T> x = output<T>(from_left(buffers.outputs[0]), index, n_, sides_);
    const std::int32_t info = options_.unit_diagonal ? info_ok : diagonal_info(a);
    if (info != info_ok || sides_ == 0 || !layout_of(x)) return info_declined;
    if (!layout_of(a)) {
      copy(a, columns(arrays.room, n_, n_));
      a = columns(arrays.room, n_, n_);
    }
    copy(input<T>(from_left(buffers.inputs.back()), index, n_, sides_), x);

    const bool transpose = options_.transpose != options_.right;
    const bool pivoted = operation_ == Operation::lu_solve;
    const auto pivot = [&](Int k) {
      const Int given = matrix_of<const std::int32_t>(buffers.inputs[1], index)(k, 0);
      return renumbered(given, options_.from_one ? -1 : 0);
    };
    bool finite = true;
    if (pivoted && !transpose) swap_rows(x, pivot);
    solve_in_range(x, nullptr, [&] { finite = substitute_all(a, transpose, x, arrays.work); });
    if (pivoted && transpose) swap_rows(x, pivot, true);
    return finite ? info_ok : info_declined;
  }

 private:
  /// Returns whether the factor is finite.
  [[nodiscard]] bool substitute_all(const ConstMatrix<T>& a, bool transpose, const Matrix<T>& x,
                                    T* work) const {
    const auto by = [&](const Triangle<T>& triangle) {
      substitute(*routines_, triangle, x, work);
      return is_finite_triangle(triangle, x);
    };
    const Triangle<T> given{a, options_.upper, options_.unit_diagonal, options_.conjugate};
    if (operation_ == Operation::solve_triangular) return by(given.transposed(transpose));
    if (operation_ == Operation::cho_solve) {
      const Triangle<T> lower = options_.upper ? given.adjoint() : given;
      return by(lower) && by(lower.adjoint());
    }
    const Triangle<T> lower{a, false, true, options_.conjugate};
    const Triangle<T> upper{a, true, false, options_.conjugate};
    return transpose ? by(upper.transposed()) && by(lower.transposed()) : by(lower) && by(upper);
  }

  const external::LapackRoutines<T>* routines_;
  Operation operation_;
  Options options_;
  Int n_;
  Int sides_;
};

}  // namespace

Plan plan_substitution(const Problem& problem) {
  require_indexable(problem, static_cast<double>(problem.rows *
                                                 std::max(problem.rows, problem.right_hand_sides)));
  return plan_with<FactorSolver>(problem);
}

}  // namespace shoal::lapack
