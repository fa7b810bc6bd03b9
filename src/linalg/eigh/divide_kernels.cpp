// eigh with a thread block for each matrix. Q overwrites A, and divide and conquer multiplies its
// vectors into Q, so that only one matrix is ever stored.
#include "linalg/eigh/in_registers.hpp"
#include "linalg/eigh/tridiagonal.hpp"
#include "linalg/eigh_svd/divide.hpp"
#include "linalg/eigh_svd/divide_kernel.hpp"
#include "linalg/eigh_svd/finish.hpp"
#include "linalg/eigh_svd/recomposition.hpp"

namespace shoal::eigh {

using eigh_svd::Job;

struct DivideSolver {
  template <concepts::Team Team, class Storage>
  static SHOAL_DEVICE std::int32_t solve(const Team& team, const Job& job, std::int64_t item,
                                         const Storage& own) {
    using T = typename Storage::Scalar;
    const int n = job.cols;
    const auto a = own.matrix();
    const InputView<T> source(job.a, item);
    for_each_entry<8>(
        team, n, n, source.by_rows(), [&](int i, int j) { return i >= j ? source(i, j) : T{0}; },
        [&](int i, int j, T value) {
          if (i >= j) set_mirrored(a, i, j, value, job.transposed);
        });
    clear_padding(team, a, n, n);
    team.sync();
    const Screening screening = screen_and_scale(team, a, n, n);
    if (any_in_warp(!screening.finite)) return info_not_finite;

    const auto arrays = own.arrays();
    const eigh_svd::Bands<Real<T>> bands{arrays.diagonal(), arrays.coupling()};
    if constexpr (Storage::has_registers) {
      reduce_in_registers(own.registers(team), a, n, bands, own.tau(), own.vector());
      if (job.vectors) form_product_in_registers(own.registers(team), a, n, 1, own.tau());
    } else {
      reduce_to_tridiagonal(team, a, n, bands, own.tau(), own.vector());
      if (job.vectors) form_product(team, a, n, n, n - 1, 1, own.tau());
    }
    if (!eigh_svd::divide_and_conquer<eigh_svd::Form::tridiagonal>(
            team, arrays, n, own.basis(n, false), job.step_limit)) {
      return info_no_convergence;
    }

    int* const order = own.order();
    eigh_svd::find_order<false>(team, arrays.values(), n, order);
    if (job.vectors) eigh_svd::normalize_columns(team, a, n);
    team.sync();
    const auto value = [&](int k) {
      return times_power_of_two(arrays.values()[k], screening.exponent);
    };
    if (job.values.data != nullptr) {
      for_lanes(team, 0, n,
                [&](int k) { matrix_of<Real<T>>(job.values, item)(k, 0) = value(order[k]); });
    }
    if (job.left.data != nullptr) {
      store_entries(team, matrix_of<T>(job.left, item), n, n,
                    [&](int i, int j) { return a(i, order[j]); });
    }
    if (job.result.data == nullptr) return info_ok;

    OneTeam<Team> workers{team, job.tensor_cores};
    const eigh_svd::ScalarFunction<T> f(job.function, n, value(order[0]), value(order[n - 1]));
    const bool is_defined = eigh_svd::store_weighted(
        workers, n, a, [&](int k) { return f(value(k)); }, own.vector(),
        matrix_of<T>(job.result, item));
    return is_defined ? info_ok : info_outside_domain;
  }
};

}  // namespace shoal::eigh

SHOAL_LAUNCH_BY_DTYPE(eigh_svd::DivideJob<eigh::DivideSolver>);
