#include "linalg/eigh/lapack_route.hpp"

#include <cstdint>
#include <optional>

#include "core/views.hpp"
#include "linalg/lapack/operands.hpp"
#include "linalg/lapack/plan.hpp"

namespace shoal::eigh {
namespace {

using lapack::Int;

/// Lets the vectors be transformed back in blocks, which heevd's own estimate leaves no room for.
constexpr std::int64_t block_room(std::int64_t n) { return 64 * (n + 65); }

template <class T>
class LapackSolver {
  using R = Real<T>;

  struct Arrays {
    T* a;  ///< column-major with no padding; afterwards the vectors
    R* values;
    T* work;
    R* reals;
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
        upper_(problem.options.upper) {
    lapack::require_routine(problem, routines.eigh != nullptr, routine());
    sizes_ = best_work_sizes();
  }

  static const char* routine() { return is_complex_v<T> ? "heevd" : "syevd"; }

  Arrays lay_out(lapack::Scratch& scratch) const {
    return {scratch.take<T>(entries()), scratch.take<R>(n_), scratch.take<T>(sizes_.work),
            scratch.take<R>(sizes_.reals), scratch.take<Int>(sizes_.integers)};
  }

  std::int32_t solve(const Buffers& buffers, std::int64_t index, const Arrays& x) const {
    const InputView<T> source(buffers.inputs[0], index);
    const std::optional<R> unscale = lapack::load_scaled(x.a, n_, n_, [&](int i, int j) -> T {
      if (i <= j) return i == j ? real(source(i, i)) : R{0};
      return upper_ ? conj(source(j, i)) : source(i, j);
    });
    if (!unscale) return info_not_finite;
    if (factorize(x, sizes_) != 0 || !lapack::all_finite(x.values, n_) ||
        (vectors_ && !lapack::all_finite(x.a, entries()))) {
      return info_no_convergence;
    }

    lapack::write_output<R>(buffers.outputs[0], index, n_, 1,
                            [&](std::int64_t i, std::int64_t) { return x.values[i] * *unscale; });
    if (vectors_) {
      for (std::int64_t j = 0; j < n_; ++j) lapack::turn_upright(x.a + j * n_, n_, 1);
      lapack::write_output<T>(buffers.outputs[1], index, n_, n_,
                              [&](std::int64_t i, std::int64_t j) { return x.a[i + j * n_]; });
    }
    return info_ok;
  }

 private:
  [[nodiscard]] std::int64_t entries() const { return std::int64_t{n_} * n_; }

  [[nodiscard]] WorkSizes best_work_sizes() const {
    T unused{};
    R unused_value{};
    T work{};
    R reals{};
    Int integers = 0;
    factorize({&unused, &unused_value, &work, &reals, &integers}, {-1, -1, -1});
    const auto room = static_cast<Int>(vectors_ ? block_room(n_) : 0);
    return {lapack::queried_size(work) + room, lapack::queried_size(reals), integers};
  }

  /// Returns LAPACK's info. With sizes of -1, only puts the best size in each workspace.
  Int factorize(const Arrays& x, const WorkSizes& sizes) const {
    const char* job = vectors_ ? "V" : "N";
    Int info = 0;
    if constexpr (is_complex_v<T>) {
      routines_->eigh(job, "L", &n_, x.a, &n_, x.values, x.work, &sizes.work, x.reals, &sizes.reals,
                      x.integers, &sizes.integers, &info, 1, 1);
    } else {
      routines_->eigh(job, "L", &n_, x.a, &n_, x.values, x.work, &sizes.work, x.integers,
                      &sizes.integers, &info, 1, 1);
    }
    return info;
  }

  const external::LapackRoutines<T>* routines_;
  Int n_;
  bool vectors_;
  bool upper_;
  WorkSizes sizes_{};
};

}  // namespace

Plan plan_lapack(const Problem& problem) {
  // With vectors the workspace is the longest array.
  const std::int64_t n = problem.rows;
  const std::int64_t longest = problem.options.vectors ? 2 * n * (n + 4) + block_room(n) : n * n;
  lapack::require_indexable(problem, static_cast<double>(longest));
  return lapack::plan_with<LapackSolver>(problem);
}

}  // namespace shoal::eigh
