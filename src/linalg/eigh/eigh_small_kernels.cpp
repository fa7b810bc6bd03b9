// eigh where a warp has several matrices: Jacobi in registers, or reduction and QR steps on chip.
#include "linalg/eigh/iteration.hpp"
#include "linalg/eigh/jacobi.hpp"
#include "linalg/eigh/kernels.hpp"
#include "linalg/eigh/tridiagonal.hpp"
#include "linalg/spectral/storage.hpp"
#include "platform/target.hpp"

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

/// For order N in registers, or for any order on chip if N is 0.
template <class T, int N>
struct SmallKernel {
  static constexpr int max_registers = N > 0 ? 64 + sizeof(T) * N* N / 2 : 96;

  Job job;

  template <class Team, class Lanes>
  SHOAL_DEVICE void operator()(const Team& team, const Crew<Lanes>& crew) const {
    const int n = N > 0 ? N : job.cols;
    for_each_entry<spectral::loads_in_flight<T, N>, true>(
        crew, n, n, InputView<T>(job.a, 0).by_rows(),
        [&](int k, int i, int j) { return InputView<T>(job.a, crew.first).later(k)(i, j); },
        [&](int k, int i, int j, T value) {
          set_mirrored(SmallStorage<T>(job, crew, k).matrix(), i, j, value, job.transposed);
        });
    const SmallStorage<T> own(job, crew, crew.own);
    if (N == 0) clear_padding(team, own.matrix(), n, n);
    crew.lanes.sync();

    if (crew.own < crew.count) {
      std::int32_t info = info_ok;
      if constexpr (N > 0) {
        info =
            solve_in_registers<N>(own.matrix().data, own.diagonal(), job.vectors, job.step_limit);
      } else {
        info = solve_on_chip(team, job, own);
      }
      if (info != info_ok) spectral::spoil_results(team, job, own, N == 0);
      spectral::report(team, job, crew.first + crew.own, info);
    }
    crew.lanes.sync();
    spectral::store_results<T, N>(crew, job, false);
  }
};

}  // namespace

template <Target Where, class T>
void launch_jacobi(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue) {
  spectral::with_jacobi_order(job.cols, [&]<int N>() {
    target::for_each_crew<TeamKind::lane>(SmallKernel<T, N>{job}, batch, shape, queue);
  });
}

template <Target Where, class T>
void launch_iteration(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue) {
  if (shape.kind == TeamKind::lane) {
    target::for_each_crew<TeamKind::lane>(SmallKernel<T, 0>{job}, batch, shape, queue);
  } else {
    target::for_each_crew<available(Where, TeamKind::group)>(SmallKernel<T, 0>{job}, batch, shape,
                                                             queue);
  }
}

template void launch_jacobi<this_target, ThisScalar>(const Job&, std::int64_t, const TeamShape&,
                                                     Queue);
template void launch_iteration<this_target, ThisScalar>(const Job&, std::int64_t, const TeamShape&,
                                                        Queue);

}  // namespace shoal::eigh
