// svd with a thread block for each matrix. It holds one matrix at a time: the reflectors are kept
// in the outputs, and divide and conquer runs once for U and once for V, with bitwise equal values.
#include "linalg/eigh_svd/divide.hpp"
#include "linalg/eigh_svd/divide_kernel.hpp"
#include "linalg/eigh_svd/finish.hpp"
#include "linalg/eigh_svd/recomposition.hpp"
#include "linalg/svd/bidiagonal.hpp"
#include "linalg/svd/in_registers.hpp"
#include "team/transfer.hpp"

namespace shoal::svd {
namespace {

using eigh_svd::Job;

/// The output that holds the left or the right reflectors meanwhile.
template <class T>
SHOAL_DEVICE StridedView<T> reflectors(const Job& job, std::int64_t item, bool left) {
  return left ? matrix_of<T>(job.left, item) : as_columns(matrix_of<T>(job.right, item));
}

template <concepts::Team Team, class Storage>
SHOAL_DEVICE void reduce(const Team& team, const Job& job, std::int64_t item, const Storage& own) {
  using T = typename Storage::Scalar;
  const int n = job.cols;
  const eigh_svd::Bands<Real<T>> bands{own.arrays().diagonal(), own.arrays().coupling()};
  if constexpr (Storage::has_registers) {
    reduce_in_registers(own.registers(team), own.matrix(), n, bands, own.tau(), own.relays());
    if (job.vectors) {
      store_entries(team, reflectors<T>(job, item, false), n, n,
                    [&](int i, int k) { return own.matrix()(k, i); });
    }
  } else {
    reduce_to_bidiagonal(
        team, own.matrix(), job.rows, n, bands, own.tau(), [&](int) { return own.vector(); },
        [&](int k, const T* v) {
          for_lanes(team, 0, job.vectors ? n : 0,
                    [&](int i) { reflectors<T>(job, item, false)(i, k) = i > k ? v[i] : T{0}; });
        });
  }
  if (job.vectors) store_entries(team, reflectors<T>(job, item, true), job.rows, n, own.matrix());
  team.sync();
}

/// Computes and stores the vectors of one side. The `lead` side, the caller's right vectors, goes
/// first, since its phases decide the other's. Returns whether it converged. Syncs at the end.
template <concepts::Team Team, class Storage>
SHOAL_DEVICE bool solve_side(const Team& team, const Job& job, std::int64_t item,
                             const Storage& own, bool lead) {
  using T = typename Storage::Scalar;
  const int n = job.cols;
  const bool left = lead == job.transposed;
  const int rows = left ? job.rows : n;
  const auto a = own.matrix();
  if (job.vectors) {
    const int shift = left ? 0 : 1;
    load_padded(team, a, rows, n - shift, reflectors<T>(job, item, left));
    const T* const tau = left ? own.tau() : own.tau() + n;
    if constexpr (Storage::has_registers) {
      form_product_in_registers(own.registers(team), a, n, shift, tau);
    } else {
      form_product(team, a, rows, n, n - shift, shift, tau);
    }
  }
  const bool converged = eigh_svd::divide_and_conquer<eigh_svd::Form::bidiagonal>(
      team, own.arrays(), n, own.basis(rows, left), job.step_limit);
  int* const order = own.order();
  eigh_svd::find_order<true>(team, own.arrays().values(), n, order);
  if (job.vectors) {
    T* const phases = own.vector();
    eigh_svd::normalize_columns(
        team, a, rows, 0, n, lead, [&](int j, T phase) { phases[j] = phase; },
        [&](int j) { return phases[j]; });
    team.sync();
    store_entries(team, matrix_of<T>(left ? job.left : job.right, item), rows, n,
                  [&](int i, int j) {
                    const T entry = a(i, order[j]);
                    return left ? entry : conj(entry);
                  });
  }
  team.sync();
  return converged;
}

}  // namespace

struct DivideSolver {
  template <concepts::Team Team, class Storage>
  static SHOAL_DEVICE std::int32_t solve(const Team& team, const Job& job, std::int64_t item,
                                         const Storage& own) {
    using T = typename Storage::Scalar;
    load_padded(team, own.matrix(), job.rows, job.cols, InputView<T>(job.a, item));
    const Screening screening = screen_and_scale(team, own.matrix(), job.rows, job.cols);
    if (any_in_warp(!screening.finite)) return info_not_finite;
    reduce(team, job, item, own);

    bool converged = true;
    SHOAL_UNROLL(1)
    for (int pass = 0; pass < (job.vectors ? 2 : 1) && converged; ++pass) {
      converged = solve_side(team, job, item, own, pass == 0);
    }
    if (!converged) return info_no_convergence;
    for_lanes(team, 0, job.cols, [&](int k) {
      matrix_of<Real<T>>(job.values, item)(k, 0) =
          times_power_of_two(own.arrays().values()[own.order()[k]], screening.exponent);
    });
    if (job.result.data == nullptr) return info_ok;
    team.sync();
    OneTeam<Team> workers{team, job.tensor_cores};
    return eigh_svd::store_polar_of_outputs<T>(
        workers, job.function, job.a, job.rows, job.cols,
        {job.left, job.values, job.right, job.result, job.hermitian}, item);
  }
};

}  // namespace shoal::svd

SHOAL_LAUNCH_BY_DTYPE(eigh_svd::DivideJob<svd::DivideSolver>);
