#include "linalg/lapack/substitution.hpp"

#include "team/swaps.hpp"

namespace shoal::lapack {
namespace {

/// x op(A) = b is solved as op(A)^T x^T = b^T.
template <class T>
class FactorSolver {
  struct Arrays {
    T* a;
    T* x;
    Int* order;
  };

 public:
  FactorSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : substitution_(routines, problem, static_cast<Int>(problem.right_hand_sides)),
        operation_(problem.operation),
        options_(problem.options),
        n_(static_cast<Int>(problem.rows)) {}

  static const char* routine() { return "trtrs"; }

  Arrays lay_out(Scratch& scratch) const {
    return {scratch.take<T>(std::int64_t{n_} * n_), substitution_.lay_out(scratch),
            scratch.take<Int>(n_)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    // The reference BLAS skips a product with zero, which would swallow a NaN in the factor.
    if (!load_factor({buffers.inputs[0], index}, x.a)) return info_declined;
    const std::int32_t info = diagonal_info(x.a, n_, n_);
    if (info == info_declined) return info;

    const bool transpose = options_.transpose != options_.right;
    const bool pivoted = operation_ == Operation::lu_solve;
    order_rows(x.order, n_, pivoted ? n_ : 0, [&](Int k) {
      const Int pivot = matrix_of<const std::int32_t>(buffers.inputs[1], index)(k, 0);
      return renumbered(pivot, options_.from_one ? -1 : 0);
    });
    const Input& given = buffers.inputs.back();
    const InputView<T> b(options_.right ? transposed(given) : given, index);
    load(x.x, n_, substitution_.sides(),
         [&](int i, int j) { return b(transpose ? i : x.order[i], j); });

    substitute(x, info != info_ok, transpose);

    const Output& output = buffers.outputs[0];
    const Output solution = options_.right ? transposed(output) : output;
    if (pivoted && transpose) {
      const auto to = matrix_of<T>(solution, index);
      for (Int j = 0; j < substitution_.sides(); ++j) {
        for (Int i = 0; i < n_; ++i) to(x.order[i], j) = columns(x.x, n_)(i, j);
      }
    } else {
      write_output<T>(solution, index, n_, substitution_.sides(), columns(x.x, n_));
    }
    return info;
  }

 private:
  bool load_factor(const InputView<T>& factor, T* a) const {
    const bool whole = operation_ == Operation::lu_solve;
    return load(a, n_, n_, [&, options = options_](int i, int j) {
      const bool read = i == j ? !options.unit_diagonal : whole || (i < j) == options.upper;
      if (!read) return T{1};
      return options.conjugate ? conj(factor(i, j)) : factor(i, j);
    });
  }

  void substitute(const Arrays& x, bool singular, bool transpose) const {
    const auto solve = [&](std::initializer_list<Triangle> triangles) {
      substitution_.solve(x.a, singular, triangles, x.x);
    };
    const bool upper = options_.upper;
    if (operation_ == Operation::solve_triangular) {
      solve({{upper, options_.unit_diagonal, transpose ? "T" : "N"}});
    } else if (operation_ == Operation::cho_solve) {
      const char* adjoint = is_complex_v<T> ? "C" : "T";
      solve({{upper, false, upper ? adjoint : "N"}, {upper, false, upper ? "N" : adjoint}});
    } else if (transpose) {
      solve({{.upper = true, .operation = "T"},
             {.upper = false, .unit_diagonal = true, .operation = "T"}});
    } else {
      solve({{.upper = false, .unit_diagonal = true}, {.upper = true}});
    }
  }

  Substitution<T> substitution_;
  Operation operation_;
  Options options_;
  Int n_;
};

}  // namespace

Plan plan_substitution(const Problem& problem) {
  require_indexable(problem, static_cast<double>(problem.rows *
                                                 std::max(problem.rows, problem.right_hand_sides)));
  return plan_with<FactorSolver>(problem);
}

}  // namespace shoal::lapack
