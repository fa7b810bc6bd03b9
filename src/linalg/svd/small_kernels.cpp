// svd where a warp has several matrices: Jacobi in registers, or reduction and QR steps on chip.
#include "linalg/eigh_svd/small_kernel.hpp"
#include "linalg/svd/bidiagonal.hpp"
#include "linalg/svd/in_registers.hpp"
#include "linalg/svd/iteration.hpp"
#include "linalg/svd/jacobi.hpp"

namespace shoal::svd {
namespace {

using eigh_svd::Job;
using eigh_svd::SmallStorage;

/// Normalizes both factors, the caller's right vectors first. The other side's vectors take the
/// same phases, and absorb the signs of negative values.
template <concepts::Team Team, class T>
SHOAL_DEVICE void finish_vectors(const Team& team, const Job& job, const SmallStorage<T>& own) {
  T* const phases = own.spare();
  for_steps(team, 0, 2, [&](int pass) {
    const bool left = (pass == 0) == job.transposed;
    eigh_svd::normalize_columns(
        team, left ? own.matrix() : own.right(), left ? job.rows : job.cols, 0,
        left ? job.left_cols : job.cols, pass == 0,
        [&](int j, T phase) {
          if (j < job.cols) phases[j] = own.diagonal()[j] < 0 ? -phase : phase;
        },
        [&](int j) { return j < job.cols ? phases[j] : T{1}; });
    team.sync();
  });
}

/// Leaves the singular values in `own.diagonal()`, U in `own.matrix()` and V in `own.right()`,
/// unsorted, and the permutation that sorts them in `own.order()`.
template <concepts::Team Team, class T>
SHOAL_DEVICE std::int32_t diagonalize_bands(const Team& team, const Job& job,
                                            const SmallStorage<T>& own, int exponent) {
  using R = Real<T>;
  const int n = job.cols;
  const eigh_svd::Bands<R> bands = own.bands();
  const R unscale = scale_to_unit(team, bands, n);
  using Vectors = eigh_svd::Vectors<T>;
  if (!iterate(team, bands, n, Vectors{own.matrix(), job.vectors ? job.rows : 0},
               Vectors{own.right(), job.vectors ? n : 0}, own.spare_bands(), job.step_limit * n)) {
    return info_no_convergence;
  }

  eigh_svd::find_order<true>(team, bands.diagonal, n, own.order());
  team.sync();
  if (job.vectors) finish_vectors(team, job, own);
  for_lanes(team, 0, n, [&](int k) {
    bands.diagonal[k] = times_power_of_two(std::fabs(bands.diagonal[k]) * unscale, exponent);
  });
  return info_ok;
}

}  // namespace

struct SmallSolver {
  static constexpr bool hermitian = false;
  /// What the rotations need. Given more, the compiler spends them on `polar`, and fewer warps fit.
  template <class T, int N>
  static constexpr int max_registers = [] {
    constexpr int bytes = sizeof(T);
    return N == 0 ? 128 : larger(larger(56, 6 * bytes), (2 + 3 * bytes / 4) * N * N);
  }();

  template <int N, class T>
  static SHOAL_DEVICE std::int32_t in_registers(const Job& job, const SmallStorage<T>& own) {
    return solve_in_registers<N>(own.matrix().data, own.right().data, own.diagonal(), job.vectors,
                                 job.step_limit);
  }

  template <concepts::Team Team, class T>
  static SHOAL_DEVICE void reduce(const Team& team, const Job& job, const SmallStorage<T>& own) {
    const int n = job.cols;
    T* const tau = own.spare();
    reduce_to_bidiagonal(
        team, own.matrix(), job.rows, n, own.bands(), tau,
        [&](int k) { return job.vectors ? own.right().column(k) : own.vector(); },
        [](int, const T*) {});
    for_steps(team, 0, job.vectors ? 2 : 0, [&](int side) {
      const bool left = side == 0;
      form_product(team, left ? own.matrix() : own.right(), left ? job.rows : n,
                   left ? job.left_cols : n, n - side, side, left ? tau : tau + n);
    });
  }

  template <class Matrix, class T>
  static SHOAL_DEVICE void reduce_in(const Matrix& m, const Job& job, const SmallStorage<T>& own) {
    const int n = job.cols;
    const auto a = own.matrix();
    reduce_in_registers(m, a, n, own.bands(), own.spare(), static_cast<T*>(nullptr));
    if (!job.vectors) return;
    clear_padding(m.team, own.right(), n, n);
    for_lanes(m.team, 0, n, [&](int k) {
      for_steps(m.team, k + 2, n, [&](int j) { own.right()(j, k) = a(k, j); });
    });
    m.team.sync();
    for_steps(m.team, 0, 2, [&](int side) {
      const auto factor = side == 0 ? a : own.right();
      form_product_in_registers(m, factor, n, side, own.spare() + side * n);
    });
  }

  template <concepts::Team Team, class T>
  static SHOAL_DEVICE std::int32_t diagonalize(const Team& team, const Job& job,
                                               const SmallStorage<T>& own, int exponent) {
    return diagonalize_bands(team, job, own, exponent);
  }
};

}  // namespace shoal::svd

SHOAL_LAUNCH_BY_DTYPE(eigh_svd::SmallJob<svd::SmallSolver>);
