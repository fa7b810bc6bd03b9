#include "linalg/lu/lapack_route.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/lapack/substitution.hpp"
#include "linalg/lu/determinant.hpp"
#include "linalg/lu/simd_job.hpp"
#include "linalg/lu/task.hpp"
#include "platform/simd/dispatch.hpp"

namespace shoal::lu {
namespace {

using lapack::Int;
using lapack::Matrix;

// Beyond these, LAPACK's deeper blocks and its threads pay.
constexpr std::int64_t max_simd_order = 512;
constexpr std::int64_t max_simd_vectors = 1 << 16;

/// Backend::vendor keeps to LAPACK's own routine.
bool eliminates_in_simd(const Problem& problem) {
  const std::int64_t longer = std::max(problem.rows, problem.cols);
  return problem.backend == Backend::automatic && longer <= max_simd_order &&
         longer * longer * static_cast<std::int64_t>(size_of(problem.dtype)) <=
             max_simd_vectors * simd::vector_bytes(simd::instruction_set());
}

/// For the operations that begin by factoring.
template <class T>
class LapackSolver {
  struct Arrays {
    Matrix<T> a;
    T* panel;
    Int* pivots;  ///< from 1
    Shifts* shifts;
    T* work;
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        operation_(problem.operation),
        options_(problem.options),
        equilibrates_(equilibrates(problem)),
        in_simd_(eliminates_in_simd(problem)),
        m_(static_cast<Int>(problem.rows)),
        n_(static_cast<Int>(problem.cols)),
        sides_(static_cast<Int>(Task::needs(problem).sides)) {
    if (routines.lu == nullptr) lapack::fail_without(problem, routine());
  }

  [[nodiscard]] const char* routine() const { return in_simd_ ? "getrf, in SIMD" : "getrf"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const Matrix<T> a =
        in_simd_ ? scratch.take_matrix<T>(lapack::Scratch::padded<T>(n_), m_).transposed()
                 : scratch.take_matrix<T>(m_, n_);
    return {a, scratch.take<T>(in_simd_ ? simd::EliminationJob::work_size(m_) : 0),
            scratch.take<Int>(steps()), scratch.take<Shifts>(m_),
            scratch.take<T>(sides_ > 0 ? lapack::substitution_work<T>(n_) : 0)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays x) const {
    if (sides_ > 0 && !lapack::layout_of(solution(buffers, index))) return lapack::info_declined;
    const Matrix<T> padded = std::exchange(x.a, x.a.block(0, 0, m_, n_));
    if (in_simd_) std::fill_n(padded.data(), std::int64_t{padded.rows} * padded.cols, T{0});
    lapack::copy(lapack::input<T>(buffers.inputs[0], index, m_, n_), x.a);
    const auto range = equilibrates_ ? lapack::extremes(padded)
                                     : lapack::Extremes<Real<T>>{lapack::peak(padded), 1};
    // What LAPACK makes of a NaN, as a pivot or beside a zero, differs from build to build.
    if (!is_finite(range.peak)) return lapack::info_declined;
    const StridedView<T> square{x.a.data(), x.a.row_stride, x.a.col_stride};
    if (equilibrates_ && range.exceed(unscaled_exponent<Real<T>>)) {
      equilibrate(LaneTeam{}, square, n_, x.shifts);
    } else {
      x.shifts = nullptr;
    }
    factor(x);
    const std::int32_t info = lapack::diagonal_info(x.a);
    if (info == lapack::info_declined) return info;

    if (operation_ == Operation::lu_factor) {
      store_factors(x, buffers.outputs, index);
      return info;
    }
    if (operation_ == Operation::det || operation_ == Operation::slogdet) {
      store_determinant(x, buffers.outputs, index);
    } else if (sides_ > 0) {
      store_solution(x, info != info_ok, buffers, index);
    }
    if (!options_.factors) return info;
    if (x.shifts != nullptr) {
      unscale_factors(LaneTeam{}, square, n_, x.shifts, [&](int k) { return x.pivots[k] - 1; });
    }
    store_factors(x, buffers.outputs.last(2), index);
    return info;
  }

 private:
  [[nodiscard]] Int steps() const { return std::min(m_, n_); }

  void factor(const Arrays& x) const {
    if (in_simd_) {
      const simd::EliminationJob job{x.a.data(), x.a.row_stride, m_, n_, x.pivots, x.panel};
      simd::launch<T>(simd::instruction_set(), job, {0, 1});
    } else {
      Int ignored = 0;
      routines_->lu(&m_, &n_, x.a.data(), &m_, x.pivots, &ignored);
    }
  }

  [[nodiscard]] Matrix<T> solution(const Buffers& buffers, std::int64_t index) const {
    return lapack::output<T>(buffers.outputs[0], index, n_, sides_);
  }

  /// The original index of each row of the factors.
  [[nodiscard]] std::vector<Int> order_of_rows(const Arrays& x) const {
    std::vector<Int> order(m_);
    std::iota(order.begin(), order.end(), 0);
    for (Int k = 0; k < steps(); ++k) std::swap(order[k], order[x.pivots[k] - 1]);
    return order;
  }

  void store_factors(const Arrays& x, std::span<const Output> outputs, std::int64_t index) const {
    lapack::copy(x.a, lapack::output<T>(outputs[0], index, m_, n_));
    lapack::assign(lapack::output<Int>(outputs[1], index, steps()),
                   [&](Int k, Int) { return x.pivots[k] - (options_.from_one ? 0 : 1); });
    if (!options_.permutation) return;
    lapack::assign(lapack::output<Int>(outputs[2], index, m_),
                   [order = order_of_rows(x)](Int i, Int) { return order[i]; });
  }

  void store_determinant(const Arrays& x, std::span<const Output> outputs,
                         std::int64_t index) const {
    Determinant<T> determinant(Scaling{x.shifts, n_}.of_determinant());
    for (Int k = 0; k < n_; ++k) {
      determinant.multiply(x.a(k, k));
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
    const Matrix<T> b = solution(buffers, index);
    if (singular) {
      lapack::assign(b, [](Int, Int) { return not_a_number<T>(); });
      return;
    }
    if (operation_ == Operation::inv) {
      lapack::clear_below(b);
      lapack::clear_below(b.transposed());
      for (Int k = 0; k < n_; ++k) b(k, k) = T{1};
    } else {
      lapack::copy(lapack::input<T>(buffers.inputs[1], index, n_, sides_), b);
    }
    lapack::swap_rows(b, [&](Int k) { return x.pivots[k] - 1; });
    std::vector<Shifts> shifts;
    if (x.shifts != nullptr) {
      for (const Int row : order_of_rows(x))
        shifts.push_back({x.shifts[row].row, x.shifts[shifts.size()].col});
    }
    lapack::solve_in_range(b, shifts.empty() ? nullptr : shifts.data(), [&] {
      lapack::substitute(*routines_, {.a = x.a, .upper = false, .unit_diagonal = true}, b, x.work);
      lapack::substitute(*routines_, {.a = x.a, .upper = true}, b, x.work);
    });
  }

  const external::LapackRoutines<T>* routines_;
  Operation operation_;
  Options options_;
  bool equilibrates_;
  bool in_simd_;
  Int m_;
  Int n_;
  Int sides_;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  lapack::require_indexable(
      problem,
      static_cast<double>(problem.rows * std::max(problem.cols, Task::needs(problem).sides)));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::lu
