// eigh where a warp has several matrices: Jacobi in registers, or reduction and QR steps on chip.
#include "linalg/eigh/iteration.hpp"
#include "linalg/eigh/jacobi.hpp"
#include "linalg/eigh/tridiagonal.hpp"
#include "linalg/spectral/small_kernel.hpp"

namespace shoal::eigh {
namespace {

using spectral::Job;
using spectral::SmallStorage;

/// Leaves the values in `own.diagonal()` and their vectors in `own.matrix()`, in `own.order()`.
template <class Team, class T>
SHOAL_DEVICE std::int32_t solve_on_chip(const Team& team, const Job& job,
                                        const SmallStorage<T>& own) {
  using R = Real<T>;
  const int n = job.cols;
  const auto a = own.matrix();
  const spectral::Bands<R> bands = own.bands();
  const Screening screening = screen_and_scale(team, a, n, n);
  if (!screening.finite) return info_not_finite;

  reduce_to_tridiagonal(team, a, n, bands, own.spare(), own.vector());
  if (job.vectors) form_product(team, a, n, n, n - 1, 1, own.spare());
  const R unscale = scale_to_unit(team, bands, n);
  const spectral::Vectors<T> vectors{a, job.vectors ? n : 0};
  if (!iterate(team, bands, n, vectors, own.spare_bands(), job.step_limit * n)) {
    return info_no_convergence;
  }

  spectral::find_order<false>(team, bands.diagonal, n, own.order());
  team.sync();
  for_lanes(team, 0, n, [&](int k) {
    bands.diagonal[k] = times_power_of_two(bands.diagonal[k] * unscale, screening.exponent);
  });
  if (job.vectors) spectral::normalize_columns(team, a, n);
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

  template <class Team, class T>
  static SHOAL_DEVICE std::int32_t on_chip(const Team& team, const Job& job,
                                           const SmallStorage<T>& own) {
    return solve_on_chip(team, job, own);
  }
};

}  // namespace shoal::eigh

template void shoal::spectral::launch_small<shoal::this_target, shoal::eigh::SmallSolver,
                                            shoal::ThisScalar>(const Job&, std::int64_t,
                                                               const TeamShape&, Queue);
