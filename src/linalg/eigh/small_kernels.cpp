// eigh where a warp has several matrices: Jacobi in registers, or reduction and QR steps on chip.
#include "linalg/eigh/in_registers.hpp"
#include "linalg/eigh/iteration.hpp"
#include "linalg/eigh/jacobi.hpp"
#include "linalg/eigh/tridiagonal.hpp"
#include "linalg/eigh_svd/small_kernel.hpp"

namespace shoal::eigh {
namespace {

using eigh_svd::Job;
using eigh_svd::SmallStorage;

/// Leaves the eigenvalues in `own.diagonal()` and the vectors in `own.matrix()`, unsorted, and the
/// permutation that sorts them in `own.order()`.
template <concepts::Team Team, class T>
SHOAL_DEVICE std::int32_t diagonalize_bands(const Team& team, const Job& job,
                                            const SmallStorage<T>& own, int exponent) {
  using R = Real<T>;
  const int n = job.cols;
  const auto a = own.matrix();
  const eigh_svd::Bands<R> bands = own.bands();
  const R unscale = scale_to_unit(team, bands, n);
  const eigh_svd::Vectors<T> vectors{a, job.vectors ? n : 0};
  if (!iterate(team, bands, n, vectors, own.spare_bands(), job.step_limit * n)) {
    return info_no_convergence;
  }

  eigh_svd::find_order<false>(team, bands.diagonal, n, own.order());
  team.sync();
  for_lanes(team, 0, n, [&](int k) {
    bands.diagonal[k] = times_power_of_two(bands.diagonal[k] * unscale, exponent);
  });
  if (job.vectors) eigh_svd::normalize_columns(team, a, n);
  return info_ok;
}

}  // namespace

struct SmallSolver {
  static constexpr bool hermitian = true;
  template <class T, int N>
  static constexpr int max_registers = []() -> int {
    if (N == 0) return 96;
    return std::is_same_v<T, double> ? larger(56, 32 * (N - 1)) : 64 + sizeof(T) * N * N / 2;
  }();

  template <int N, class T>
  static SHOAL_DEVICE std::int32_t in_registers(const Job& job, const SmallStorage<T>& own) {
    return solve_in_registers<N>(own.matrix().data, own.diagonal(), job.vectors, job.step_limit);
  }

  template <concepts::Team Team, class T>
  static SHOAL_DEVICE void reduce(const Team& team, const Job& job, const SmallStorage<T>& own) {
    const int n = job.cols;
    reduce_to_tridiagonal(team, own.matrix(), n, own.bands(), own.spare(), own.vector());
    if (job.vectors) form_product(team, own.matrix(), n, n, n - 1, 1, own.spare());
  }

  template <class Matrix, class T>
  static SHOAL_DEVICE void reduce_in(const Matrix& m, const Job& job, const SmallStorage<T>& own) {
    const auto a = own.matrix();
    reduce_in_registers(m, a, job.cols, own.bands(), own.spare(), own.vector());
    if (job.vectors) form_product_in_registers(m, a, job.cols, 1, own.spare());
  }

  template <concepts::Team Team, class T>
  static SHOAL_DEVICE std::int32_t diagonalize(const Team& team, const Job& job,
                                               const SmallStorage<T>& own, int exponent) {
    return diagonalize_bands(team, job, own, exponent);
  }
};

}  // namespace shoal::eigh

SHOAL_LAUNCH_BY_DTYPE(eigh_svd::SmallJob<eigh::SmallSolver>);
