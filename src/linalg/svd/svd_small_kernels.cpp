// svd where a warp has several matrices: Jacobi in registers, or reduction and QR steps on chip.
#include "linalg/spectral/storage.hpp"
#include "linalg/svd/bidiagonal.hpp"
#include "linalg/svd/iteration.hpp"
#include "linalg/svd/jacobi.hpp"
#include "linalg/svd/kernels.hpp"
#include "platform/target.hpp"

namespace shoal::svd {
namespace {

using spectral::Job;
using spectral::SmallStorage;

/// Normalizes both factors. A value's sign goes into the phase of the side that follows.
template <class Team, class T>
SHOAL_DEVICE void finish_vectors(const Team& team, const Job& job, const SmallStorage<T>& own) {
  T* const phases = own.spare();
  for_steps(team, 0, 2, [&](int pass) {
    const bool left = (pass == 0) == job.transposed;
    spectral::normalize_columns(
        team, left ? own.matrix() : own.right(), left ? job.rows : job.cols, 0,
        left ? job.left_cols : job.cols, pass == 0,
        [&](int j, T phase) {
          if (j < job.cols) phases[j] = own.diagonal()[j] < 0 ? -phase : phase;
        },
        [&](int j) { return j < job.cols ? phases[j] : T{1}; });
    team.sync();
  });
}

/// Leaves the values in `own.diagonal()` and their vectors beside them, in `own.order()`.
template <class Team, class T>
SHOAL_DEVICE std::int32_t solve_on_chip(const Team& team, const Job& job,
                                        const SmallStorage<T>& own) {
  using R = Real<T>;
  const int n = job.cols;
  const spectral::Bands<R> bands = own.bands();
  const Screening screening = screen_and_scale(team, own.matrix(), job.rows, n);
  if (!screening.finite) return info_not_finite;

  T* const tau = own.spare();
  reduce_to_bidiagonal(
      team, own.matrix(), job.rows, n, bands, tau,
      [&](int k) { return job.vectors ? own.right().column(k) : own.vector(); },
      [](int, const T*) {});
  for_steps(team, 0, job.vectors ? 2 : 0, [&](int side) {
    const bool left = side == 0;
    form_product(team, left ? own.matrix() : own.right(), left ? job.rows : n,
                 left ? job.left_cols : n, n - side, side, left ? tau : tau + n);
  });
  const R unscale = scale_to_unit(team, bands, n);
  using Vectors = spectral::Vectors<T>;
  if (!iterate(team, bands, n, Vectors{own.matrix(), job.vectors ? job.rows : 0},
               Vectors{own.right(), job.vectors ? n : 0}, own.spare_bands(), job.step_limit * n)) {
    return info_no_convergence;
  }

  spectral::find_order<true>(team, bands.diagonal, n, own.order());
  team.sync();
  if (job.vectors) finish_vectors(team, job, own);
  for_lanes(team, 0, n, [&](int k) {
    bands.diagonal[k] =
        times_power_of_two(std::fabs(bands.diagonal[k]) * unscale, screening.exponent);
  });
  return info_ok;
}

/// For order N in registers, or for any shape on chip if N is 0.
template <class T, int N>
struct SmallKernel {
  static constexpr int max_registers = N > 0 ? smaller<int>(64 + sizeof(T) * N * N, 255)
                                             : 96 + 2 * sizeof(T);

  Job job;

  template <class Team, class Lanes>
  SHOAL_DEVICE void operator()(const Team& team, const Crew<Lanes>& crew) const {
    const int rows = N > 0 ? N : job.rows;
    const int cols = N > 0 ? N : job.cols;
    for_each_entry<spectral::loads_in_flight<T, N>>(
        crew, rows, cols, InputView<T>(job.a, 0).by_rows(),
        [&](int k, int i, int j) { return InputView<T>(job.a, crew.first).later(k)(i, j); },
        [&](int k, int i, int j, T value) {
          SmallStorage<T>(job, crew, k).matrix()(i, j) = value;
        });
    const SmallStorage<T> own(job, crew, crew.own);
    if (N == 0) clear_padding(team, own.matrix(), rows, cols);
    crew.lanes.sync();

    if (crew.own < crew.count) {
      std::int32_t info = info_ok;
      if constexpr (N > 0) {
        info = solve_in_registers<N>(own.matrix().data, own.right().data, own.diagonal(),
                                     job.vectors, job.step_limit);
      } else {
        info = solve_on_chip(team, job, own);
      }
      if (info != info_ok) spectral::spoil_results(team, job, own, N == 0);
      spectral::report(team, job, crew.first + crew.own, info);
    }
    crew.lanes.sync();
    spectral::store_results<T, N>(crew, job, true);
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

}  // namespace shoal::svd
