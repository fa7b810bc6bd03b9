#include "linalg/ldl/lapack_route.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "linalg/lapack/substitution.hpp"
#include "linalg/ldl/pivot_block.hpp"
#include "linalg/ldl/simd_job.hpp"

namespace shoal::ldl {
namespace {

using lapack::Int;

/// Beyond this the triangle is far from fitting the cache, and blocks pay.
constexpr std::int64_t max_simd_order = 512;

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

/// Turns the packed factors into P, L and D, as sytrs2 does, so that BLAS can solve with L. It
/// takes only finite factors whose blocks are regular and far from overflow and underflow.
template <class T>
class Solution {
  using R = Real<T>;

  /// The matrices are row-major, since their rows are swapped.
  struct Arrays {
    lapack::Matrix<T> l;  ///< with D's diagonal on its own
    lapack::Matrix<T> x;
    T* coupling;  ///< zero unless a pair starts there
    Int* swaps;   ///< from 0
    T* work;
  };

 public:
  Solution(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        symmetry_{is_complex_v<T> && problem.options.hermitian},
        n_(static_cast<Int>(problem.rows)),
        sides_(static_cast<Int>(problem.right_hand_sides)) {}

  [[nodiscard]] const char* routine() const {
    return lapack::substitution_routine(*routines_, n_, sides_);
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {scratch.take_matrix<T>(n_, n_).transposed(),
            scratch.take_matrix<T>(sides_, n_).transposed(), scratch.take<T>(n_),
            scratch.take<Int>(n_), scratch.take<T>(lapack::substitution_work<T>(n_))};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    if (sides_ == 0 || !unpack(buffers, index, x)) return lapack::info_declined;
    lapack::copy(lapack::input<T>(buffers.inputs[2], index, n_, sides_), x.x);
    const auto swap = [&](Int k) { return x.swaps[k]; };
    const lapack::Triangle<T> lower{.a = x.l, .upper = false, .unit_diagonal = true};
    bool finite = true;
    lapack::swap_rows(x.x, swap);
    lapack::solve_in_range(x.x, nullptr, [&] {
      lapack::substitute(*routines_, lower, x.x, x.work);
      finite = lapack::is_finite_triangle(lower, x.x);
      divide(x);
      lapack::substitute(*routines_, symmetry_.hermitian ? lower.adjoint() : lower.transposed(),
                         x.x, x.work);
    });
    if (!finite) return lapack::info_declined;
    lapack::swap_rows(x.x, swap, true);
    lapack::copy(x.x, lapack::output<T>(buffers.outputs[0], index, n_, sides_));
    return info_ok;
  }

 private:
  /// Returns whether the pivots are valid and the blocks plain.
  [[nodiscard]] bool unpack(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    constexpr Int panel = 16;
    const auto packed = lapack::input<T>(buffers.inputs[0], index, n_, n_);
    const auto pivots = lapack::input<Int>(buffers.inputs[1], index, n_, 1);
    for (Int k = 0; k < n_; k += panel) {
      const Int height = std::min(panel, n_ - k);
      lapack::copy(packed.block(k, 0, height, k + height), x.l.block(k, 0, height, k + height));
    }
    for (Int k = 0; k < n_; ++k) {
      x.l(k, k) = symmetry_.on_diagonal(x.l(k, k));
      if (!is_finite(x.l(k, k))) return false;
    }
    for (Int k = 0; k < n_;) {
      const Int pivot = pivots(k, 0);
      const Int last = pivot < 0 ? k + 1 : k;
      const Int row = pivot < 0 ? -(pivot + 1) : pivot - 1;
      if (row < last || row >= n_ || pivots(last, 0) != pivot) return false;
      if (!is_plain(x.l.block(k, k, last - k + 1, last - k + 1))) return false;
      x.coupling[k] = pivot < 0 ? std::exchange(x.l(last, k), T{0}) : T{0};
      x.swaps[k] = k;
      x.swaps[last] = row;
      // A packed column lacks the swaps of the later steps.
      if (row != last) std::swap_ranges(&x.l(last, 0), &x.l(last, k), &x.l(row, 0));
      k = last + 1;
    }
    return true;
  }

  [[nodiscard]] static bool is_plain(const lapack::Matrix<T>& block) {
    const T largest = block(block.rows - 1, 0);
    if (!is_finite(largest) ||
        std::abs(exponent_of(abs_max(largest))) > lapack::unscaled_exponent<R>)
      return false;
    if (block.rows == 1) return true;
    // Bunch and Kaufman's pairs are dominated by their coupling.
    const R unit = 1 / std::sqrt(abs_squared(largest));
    return abs_max((block(0, 0) * unit) * (block(1, 1) * unit)) < R{0.9};
  }

  void divide(const Arrays& x) const {
    for (Int k = 0; k < n_;) {
      const T coupling = x.coupling[k];
      const bool is_pair = !(coupling == T{0});
      const Int last = is_pair ? k + 1 : k;
      // Transposed, since a PivotBlock divides a row.
      const PivotBlock<T> block(is_pair, x.l(k, k), coupling, symmetry_.mirrored(coupling),
                                x.l(last, last));
      for (Int j = 0; j < sides_; ++j) {
        T first = x.x(k, j);
        T second = is_pair ? x.x(last, j) : T{0};
        block.divide(first, second);
        x.x(last, j) = second;
        x.x(k, j) = first;
      }
      k = last + 1;
    }
  }

  const external::LapackRoutines<T>* routines_;
  Symmetry symmetry_;
  Int n_;
  Int sides_;
};

}  // namespace

Plan plan_simd_factor(const Problem& problem, simd::InstructionSet set) {
  return with_scalar(problem.dtype, [&]<class T>() {
    const auto n = static_cast<int>(problem.rows);
    const bool hermitian = is_complex_v<T> && problem.options.hermitian;
    const std::int64_t entries = simd::ldl_work(n, simd::vector_bytes(set) / sizeof(T));
    const auto solve = [=](const Buffers& buffers, std::int64_t index, lapack::Scratch scratch) {
      bool served = false;
      const simd::LdlJob job{advanced(buffers.inputs[0], sizeof(T), index),
                             advanced(buffers.outputs[0], sizeof(T), index),
                             advanced(buffers.outputs[1], sizeof(Int), index),
                             n,
                             hermitian,
                             scratch.take<T>(entries),
                             &served};
      simd::launch<T>(set, job, {0, 1});
      return served ? info_ok : lapack::info_declined;
    };
    lapack::Scratch counted;
    counted.take<T>(entries);
    const std::string routine = hermitian ? "hetf2, in SIMD" : "sytf2, in SIMD";
    return lapack::plan_batch(problem,
                              {lapack::typed_name(problem, routine), counted.size(), solve});
  });
}

Plan plan_lapack(const Problem& problem) {
  lapack::require_indexable(
      problem,
      static_cast<double>(problem.rows * std::max(problem.rows, problem.right_hand_sides)));
  if (problem.operation == Operation::ldl_solve) return lapack::plan_with<Solution>(problem);
  // Backend::vendor keeps to LAPACK's own routine.
  if (problem.backend == Backend::automatic && problem.rows <= max_simd_order)
    return plan_simd_factor(problem, simd::instruction_set());
  return lapack::plan_with<Factorization>(problem);
}

}  // namespace shoal::ldl
