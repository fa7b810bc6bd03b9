#include "linalg/ldl/lapack_route.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "linalg/lapack/substitution.hpp"

namespace shoal::ldl {
namespace {

using lapack::Int;

template <class T>
class Factorization {
  struct Arrays {
    lapack::Matrix<T> a;
    T* work;
    Int* pivots;
  };

 public:
  Factorization(const external::LapackRoutines<T>& routines, const Problem& problem)
      : hermitian_(is_complex_v<T> && problem.options.hermitian),
        factor_(hermitian_ ? routines.hermitian.factor : routines.symmetric.factor),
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
    return {scratch.take_matrix<T>(n_, n_), scratch.take<T>(work_size_), scratch.take<Int>(n_)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, Arrays x) const {
    lapack::copy_lower(lapack::input<T>(buffers.inputs[0], index, n_, n_), x.a, hermitian_);
    if (lapack::peak(x.a) > power_of_two<Real<T>>(summable_exponent<Real<T>>))
      return lapack::info_declined;
    Int info = 0;
    factor_("L", &n_, x.a.data(), &n_, x.pivots, x.work, &work_size_, &info, 1);
    // The reciprocal of a subnormal pivot overflows. At a zero column, the blocked code of some
    // releases leaves entries that it has not updated.
    if (info != 0 || !lapack::all_finite(x.a)) return lapack::info_declined;
    lapack::copy_lower(x.a, lapack::output<T>(buffers.outputs[0], index, n_, n_), false);
    lapack::assign(lapack::output<Int>(buffers.outputs[1], index, n_),
                   [&](Int k, Int) { return x.pivots[k]; });
    return info_ok;
  }

 private:
  bool hermitian_;
  typename external::LapackRoutines<T>::Ldl* factor_;
  Int n_;
  Int work_size_ = 0;
};

/// LAPACK trusts the pivots, and divides by the blocks of D without a check or a scaling. So it
/// gets only finite factors whose blocks are regular and far from overflow and underflow.
template <class T>
class Solution {
  using R = Real<T>;

  struct Arrays {
    lapack::Matrix<T> a;
    lapack::Matrix<T> x;
    T* work;
    Int* pivots;
  };

 public:
  Solution(const external::LapackRoutines<T>& routines, const Problem& problem)
      : hermitian_(is_complex_v<T> && problem.options.hermitian),
        routines_(hermitian_ ? routines.hermitian : routines.symmetric),
        n_(static_cast<Int>(problem.rows)),
        sides_(static_cast<Int>(problem.right_hand_sides)) {
    if (by_blocks() ? routines_.solve_by_blocks == nullptr : routines_.solve == nullptr)
      lapack::fail_without(problem, routine());
  }

  [[nodiscard]] std::string routine() const {
    return std::string(hermitian_ ? "hetrs" : "sytrs") + (by_blocks() ? "2" : "");
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {scratch.take_matrix<T>(n_, n_), scratch.take_matrix<T>(n_, sides_), scratch.take<T>(n_),
            scratch.take<Int>(n_)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    lapack::copy_lower(lapack::input<T>(buffers.inputs[0], index, n_, n_), x.a, hermitian_);
    lapack::assign(lapack::columns(x.pivots, n_),
                   lapack::input<Int>(buffers.inputs[1], index, n_, 1));
    if (sides_ == 0 || !lapack::all_finite(x.a) || !has_plain_blocks(x))
      return lapack::info_declined;
    lapack::copy(lapack::input<T>(buffers.inputs[2], index, n_, sides_), x.x);
    lapack::solve_in_range(x.x, nullptr, [&] {
      const auto call = [&](auto* solve, auto... work) {
        Int ignored = 0;
        solve("L", &n_, &sides_, x.a.data(), &n_, x.pivots, x.x.data(), &n_, work..., &ignored, 1);
      };
      by_blocks() ? call(routines_.solve_by_blocks, x.work) : call(routines_.solve);
    });
    lapack::copy(x.x, lapack::output<T>(buffers.outputs[0], index, n_, sides_));
    return info_ok;
  }

 private:
  /// It first rearranges the factors, which a few right-hand sides do not repay.
  [[nodiscard]] bool by_blocks() const { return sides_ >= 8; }

  [[nodiscard]] bool has_plain_blocks(const Arrays& x) const {
    const auto is_moderate = [](T entry) {
      return std::abs(exponent_of(abs_max(entry))) <= lapack::unscaled_exponent<R>;
    };
    for (Int k = 0; k < n_; ++k) {
      const Int pivot = x.pivots[k];
      if (pivot > 0) {
        if (pivot <= k || pivot > n_ || !is_moderate(x.a(k, k))) return false;
        continue;
      }
      if (pivot >= -(k + 1) || pivot < -n_ || x.pivots[k + 1] != pivot) return false;
      // Bunch and Kaufman's pairs are dominated by their coupling.
      const T coupling = x.a(k + 1, k);
      if (!is_moderate(coupling)) return false;
      const R unit = 1 / std::sqrt(abs_squared(coupling));
      if (!(abs_max((x.a(k, k) * unit) * (x.a(k + 1, k + 1) * unit)) < R{0.9})) return false;
      ++k;
    }
    return true;
  }

  bool hermitian_;
  typename external::LapackRoutines<T>::Indefinite routines_;
  Int n_;
  Int sides_;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  lapack::require_indexable(
      problem,
      static_cast<double>(problem.rows * std::max(problem.rows, problem.right_hand_sides)));
  if (problem.operation == Operation::ldl_solve) return lapack::plan_with<Solution>(problem);
  return lapack::plan_with<Factorization>(problem);
}

}  // namespace shoal::ldl
