#include "linalg/eigh/lapack_route.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/views.hpp"
#include "linalg/eigh/simd_job.hpp"
#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/plan.hpp"
#include "linalg/lapack/reflectors.hpp"
#include "platform/simd/dispatch.hpp"

namespace shoal::eigh {
namespace {

using lapack::Int;

/// Lets the vectors be transformed back in blocks, which heevd's own estimate leaves no room for.
constexpr std::int64_t block_room(std::int64_t n) { return 64 * (n + 65); }

template <class T>
Real<T> peak_of(std::span<const T> entries) {
  Real<T> peak = 0;
  for (const T entry : entries) peak = std::max(peak, abs_max(entry));
  return peak;
}

/// Changes a matrix by no more than the rounding errors of its reduction do.
template <class T>
void drop_negligible(std::span<T> entries) {
  const Real<T> floor = Limits<Real<T>>::epsilon * peak_of<T>(entries);
  std::ranges::replace_if(entries, [&](T entry) { return abs_max(entry) < floor; }, T{0});
}

/// Whether a tridiagonal matrix is safe for sterf, which forms the fourth powers of its entries
/// over the squares, and over the fourth powers, of others.
template <class R>
bool can_be_squared(std::span<const R> diagonal, std::span<const R> coupling) {
  const R peak = std::max(peak_of(diagonal), peak_of(coupling));
  const R floor =
      std::sqrt(std::sqrt(Limits<R>::underflow_floor)) * std::max(peak, std::sqrt(peak));
  const auto is_tiny = [&](R entry) { return entry != 0 && std::fabs(entry) < floor; };
  return std::ranges::none_of(diagonal, is_tiny) && std::ranges::none_of(coupling, is_tiny);
}

/// With vectors this is syevd, or its steps if SIMD kernels take the first and the last. Without,
/// it calls the reduction and the iteration itself, to avoid sterf where that is silently wrong.
template <class T>
class LapackSolver {
  using R = Real<T>;

  struct Arrays {
    T* a;  ///< column-major with no padding; afterwards the vectors
    R* values;
    T* tau;
    T* work;
    R* reals;  ///< unless syevd has it, it starts with the off-diagonal
    Int* integers;
  };

  struct WorkSizes {
    Int work;
    Int reals;
    Int integers;
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        n_(static_cast<Int>(problem.rows)),
        vectors_(problem.options.vectors),
        upper_(problem.options.upper),
        in_simd_(lapack::reflects_in_simd(problem, n_, n_) &&
                 (!vectors_ || routines.divide_and_conquer != nullptr)) {
    if (vectors_) {
      if (routines.eigh == nullptr) lapack::fail_without(problem, routine());
    } else {
      if (routines.tridiagonalize == nullptr) lapack::fail_without(problem, routine());
      if (routines.iterate == nullptr) lapack::fail_without(problem, "steqr");
    }
    sizes_ = best_work_sizes();
  }

  [[nodiscard]] std::string routine() const {
    if (in_simd_) return std::string(vectors_ ? "stedc" : "sterf") + lapack::with_simd_reflectors;
    if (vectors_) return is_complex_v<T> ? "heevd" : "syevd";
    return is_complex_v<T> ? "hetrd" : "sytrd";
  }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {scratch.take<T>(entries()),    scratch.take<R>(n_),
            scratch.take<T>(n_),           scratch.take<T>(sizes_.work),
            scratch.take<R>(sizes_.reals), scratch.take<Int>(sizes_.integers)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    const auto source = lapack::input<T>(buffers.inputs[0], index, n_, n_).transposed(upper_);
    const auto a = lapack::columns(x.a, n_, n_);
    // Underflow can stall the iteration, so a second try does without the entries that cause it.
    for (const bool second_try : {false, true}) {
      lapack::copy_lower(source, a, true);
      if (upper_) lapack::conjugate(a);
      const std::optional<R> unscale = lapack::scale_for_lapack(a);
      if (!unscale) return info_not_finite;
      if (second_try) drop_negligible<T>({x.a, x.a + entries()});
      const Int info = decompose(x);
      if (info != 0 || !lapack::all_finite(lapack::columns(x.values, n_)) ||
          (vectors_ && !lapack::all_finite(a))) {
        continue;
      }
      store(x, *unscale, buffers, index);
      return info_ok;
    }
    return lapack::info_declined;
  }

 private:
  [[nodiscard]] std::int64_t entries() const { return std::int64_t{n_} * n_; }

  /// Returns LAPACK's info.
  [[nodiscard]] Int decompose(const Arrays& x) const {
    if (!vectors_) return find_values(x);
    return in_simd_ ? find_pairs_by_steps(x) : find_pairs(x, sizes_);
  }

  void store(const Arrays& x, R unscale, const Buffers& buffers, std::int64_t index) const {
    lapack::assign(lapack::output<R>(buffers.outputs[0], index, n_),
                   [&](Int i, Int) { return x.values[i] * unscale; });
    if (vectors_) {
      const auto vectors = lapack::columns(x.a, n_, n_);
      for (Int j = 0; j < n_; ++j) lapack::fix_phase(&vectors(0, j), n_);
      lapack::copy(vectors, lapack::output<T>(buffers.outputs[1], index, n_, n_));
    }
  }

  [[nodiscard]] WorkSizes best_work_sizes() const {
    T unused{};
    R unused_value{};
    T work{};
    R reals{};
    Int integers = 0;
    const Arrays query{&unused, &unused_value, &unused, &work, &reals, &integers};
    if (in_simd_) {
      const Int to_reduce = padded() * (n_ + simd::TridiagonalFormJob::more_columns);
      if (!vectors_) return {to_reduce, n_, 0};
      return {std::max(to_reduce, lapack::Reflectors<T>::work_size(n_) + n_ * n_),
              n_ + n_ * n_ + room_to_divide(), 3 + 5 * n_};
    }
    if (!vectors_) {
      tridiagonalize(query, -1);
      return {lapack::queried_size(work), n_, 0};
    }
    find_pairs(query, {-1, -1, -1});
    return {lapack::queried_size(work) + static_cast<Int>(block_room(n_)),
            lapack::queried_size(reals), integers};
  }

  [[nodiscard]] Int padded() const { return lapack::Scratch::padded<T>(n_); }

  /// With a size of -1, LAPACK only puts the best size in `work[0]`.
  void tridiagonalize(const Arrays& x, Int work_size) const {
    if (in_simd_) {
      const simd::TridiagonalFormJob job{x.a, n_, x.values, x.reals, x.tau, x.work, padded()};
      return simd::launch<T>(simd::instruction_set(), job, {0, 1});
    }
    Int info = 0;
    routines_->tridiagonalize("L", &n_, x.a, &n_, x.values, x.reals, x.tau, x.work, &work_size,
                              &info, 1);
  }

  /// Returns LAPACK's info.
  [[nodiscard]] Int find_values(const Arrays& x) const {
    tridiagonalize(x, sizes_.work);
    Int info = 0;
    if (routines_->iterate_on_squares != nullptr &&
        can_be_squared<R>({x.values, x.values + n_}, {x.reals, x.reals + n_ - 1})) {
      routines_->iterate_on_squares(&n_, x.values, x.reals, &info);
    } else {
      routines_->iterate("N", &n_, x.values, x.reals, x.a, &n_, nullptr, &info, 1);
    }
    return info;
  }

  /// Returns LAPACK's info. With sizes of -1, only puts the best size in each workspace.
  Int find_pairs(const Arrays& x, const WorkSizes& sizes) const {
    Int info = 0;
    if constexpr (is_complex_v<T>) {
      routines_->eigh("V", "L", &n_, x.a, &n_, x.values, x.work, &sizes.work, x.reals, &sizes.reals,
                      x.integers, &sizes.integers, &info, 1, 1);
    } else {
      routines_->eigh("V", "L", &n_, x.a, &n_, x.values, x.work, &sizes.work, x.integers,
                      &sizes.integers, &info, 1, 1);
    }
    return info;
  }

  [[nodiscard]] Int room_to_divide() const { return 1 + n_ * (n_ + 4); }

  /// Returns LAPACK's info.
  [[nodiscard]] Int find_pairs_by_steps(const Arrays& x) const {
    tridiagonalize(x, sizes_.work);
    const auto z = lapack::columns(x.reals + n_, n_, n_);
    const Int room = room_to_divide();
    Int info = 0;
    routines_->divide_and_conquer("I", &n_, x.values, x.reals, z.data(), &n_, z.data() + entries(),
                                  &room, x.integers, &sizes_.integers, &info, 1);
    const auto a = lapack::columns(x.a, n_, n_);
    const auto vectors = lapack::columns(x.work + lapack::Reflectors<T>::work_size(n_), n_, n_);
    std::transform(z.data(), z.data() + entries(), vectors.data(),
                   [](R entry) { return T{entry}; });
    const lapack::Reflectors<T> q{a.block(1, 0, n_ - 1, n_ - 1), x.tau, x.work};
    q.apply(vectors.block(1, 0, n_ - 1, n_), false);
    lapack::copy(vectors, a);
    return info;
  }

  const external::LapackRoutines<T>* routines_;
  Int n_;
  bool vectors_;
  bool upper_;
  bool in_simd_;
  WorkSizes sizes_{};
};

}  // namespace

lapack::Solver lapack_solver(const Problem& problem) {
  // With vectors the workspace is the longest array.
  const std::int64_t n = problem.rows;
  const std::int64_t longest = problem.options.vectors ? 2 * n * (n + 4) + block_room(n) : n * n;
  lapack::require_indexable(problem, static_cast<double>(longest));
  return lapack::solver_of<LapackSolver>(problem, lapack::system_tables);
}

Plan plan_lapack(const Problem& problem) {
  return lapack::plan_batch(problem, lapack_solver(problem));
}

}  // namespace shoal::eigh
