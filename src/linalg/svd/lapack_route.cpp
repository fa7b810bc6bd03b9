#include "linalg/svd/lapack_route.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/views.hpp"
#include "linalg/lapack/operands.hpp"
#include "linalg/lapack/plan.hpp"
#include "team/phase.hpp"

namespace shoal::svd {
namespace {

using lapack::Int;

enum class Driver : std::uint8_t { divide_and_conquer, iteration };

/// LAPACK is faster on a tall matrix, so it gets a wide one transposed. The factors then come back
/// transposed and exchanged.
template <class T>
class LapackSolver {
  using R = Real<T>;

  /// Of the tall matrix, column-major with no padding.
  struct Arrays {
    T* a;
    R* values;
    T* u;
    T* vh;
    T* work;
    R* reals;
    Int* integers;
  };

 public:
  LapackSolver(const external::LapackRoutines<T>& routines, const Problem& problem)
      : routines_(&routines),
        m_(static_cast<Int>(std::max(problem.rows, problem.cols))),
        n_(static_cast<Int>(std::min(problem.rows, problem.cols))),
        wide_(problem.rows < problem.cols),
        vectors_(problem.options.vectors),
        full_(vectors_ && problem.options.full) {
    if (routines.svd == nullptr) lapack::fail_without(problem, routine());
    if (routines.svd_by_iteration == nullptr) lapack::fail_without(problem, "gesvd");
    work_size_ =
        std::max(best_work_size(Driver::divide_and_conquer), best_work_size(Driver::iteration));
  }

  static const char* routine() { return "gesdd"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    const std::int64_t m = m_;
    const std::int64_t n = n_;
    // No query answers for the real workspace: this covers what either driver documents.
    const std::int64_t reals = n * (7 + (vectors_ ? std::max(5 * n, 2 * (m + n)) : 0));
    return {scratch.take<T>(m * n),
            scratch.take<R>(n),
            scratch.take<T>(vectors_ ? m * u_columns() : 1),
            scratch.take<T>(vectors_ ? n * n : 1),
            scratch.take<T>(work_size_),
            scratch.take<R>(is_complex_v<T> ? reals : 0),
            scratch.take<Int>(8 * n)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    const InputView<T> source(buffers.inputs[0], index);
    for (const Driver driver : {Driver::divide_and_conquer, Driver::iteration}) {
      const std::optional<R> unscale = lapack::load_scaled(
          x.a, m_, n_, [&](int i, int j) { return wide_ ? source(j, i) : source(i, j); });
      if (!unscale) return info_not_finite;
      if (factorize(driver, x, work_size_) != 0 || !results_are_finite(x)) continue;
      // LAPACK can return a negative zero.
      lapack::write_output<R>(
          buffers.outputs[vectors_ ? 1 : 0], index, n_, 1,
          [&](std::int64_t i, std::int64_t) { return std::fabs(x.values[i]) * *unscale; });
      if (vectors_) store_vectors(x, buffers, index);
      return info_ok;
    }
    return lapack::info_declined;
  }

 private:
  [[nodiscard]] Int u_columns() const { return full_ ? m_ : n_; }

  [[nodiscard]] Int best_work_size(Driver driver) const {
    T unused{};
    R unused_real{};
    Int unused_integer = 0;
    T answer{};
    factorize(driver,
              {&unused, &unused_real, &unused, &unused, &answer, &unused_real, &unused_integer},
              -1);
    return lapack::queried_size(answer);
  }

  /// Returns LAPACK's info. With a `work_size` of -1, only puts the best size in `work[0]`.
  Int factorize(Driver driver, const Arrays& x, Int work_size) const {
    const char* job = full_ ? "A" : "S";
    if (!vectors_) job = "N";
    Int info = 0;
    const auto call = [&](auto... real_work) {
      if (driver == Driver::divide_and_conquer) {
        routines_->svd(job, &m_, &n_, x.a, &m_, x.values, x.u, &m_, x.vh, &n_, x.work, &work_size,
                       real_work..., x.integers, &info, 1);
      } else {
        routines_->svd_by_iteration(job, job, &m_, &n_, x.a, &m_, x.values, x.u, &m_, x.vh, &n_,
                                    x.work, &work_size, real_work..., &info, 1, 1);
      }
    };
    if constexpr (is_complex_v<T>) {
      call(x.reals);
    } else {
      call();
    }
    return info;
  }

  [[nodiscard]] bool results_are_finite(const Arrays& x) const {
    if (!lapack::all_finite(x.values, n_)) return false;
    return !vectors_ || (lapack::all_finite(x.u, std::int64_t{m_} * u_columns()) &&
                         lapack::all_finite(x.vh, std::int64_t{n_} * n_));
  }

  /// A factor's vectors, as the columns of a view.
  struct Vectors {
    StridedView<T> view;
    Int length;
    Int count;
  };

  void store_vectors(const Arrays& x, const Buffers& buffers, std::int64_t index) const {
    const Vectors of_u{{x.u, 1, m_}, m_, u_columns()};
    const Vectors of_vh{{x.vh, n_, 1}, n_, n_};
    const Vectors& left = wide_ ? of_vh : of_u;
    const Vectors& right = wide_ ? of_u : of_vh;
    for (Int j = 0; j < right.count; ++j) {
      const T turn = fix_phase(LaneTeam{}, right.view, right.length, j);
      if (j >= n_) continue;
      for (Int i = 0; i < left.length; ++i) left.view(i, j) = left.view(i, j) * conj(turn);
    }
    lapack::write_output<T>(buffers.outputs[0], index, left.length, left.count, left.view);
    lapack::write_output<T>(buffers.outputs[2], index, right.count, right.length,
                            [&](int i, int j) { return right.view(j, i); });
  }

  const external::LapackRoutines<T>* routines_;
  Int m_;
  Int n_;
  bool wide_;
  bool vectors_;
  bool full_;
  Int work_size_ = 0;
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  const auto m = static_cast<double>(std::max(problem.rows, problem.cols));
  const auto n = static_cast<double>(std::min(problem.rows, problem.cols));
  const bool vectors = problem.options.vectors;
  lapack::require_indexable(problem, m * (vectors && problem.options.full ? m : n));
  // With vectors, gesdd works in up to six n x n arrays.
  if (vectors) lapack::require_indexable(problem, 6 * n * n);
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::svd
