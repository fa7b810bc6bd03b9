// The last steps of the blocked Cholesky and LU: what they read off their diagonals and pivots.
#include "linalg/cholesky/blocked.hpp"
#include "linalg/cholesky/failure.hpp"
#include "linalg/large/kernel.hpp"
#include "linalg/lu/blocked.hpp"
#include "linalg/lu/diagonal.hpp"
#include "linalg/lu/equilibration.hpp"

namespace shoal {

template <class T, class Team>
SHOAL_DEVICE void cholesky::Verdict::run(const Team& team, std::int64_t item, int part,
                                         std::byte* /*on_chip*/) const {
  const int n = order;
  int failed = n + 1;
  for_lanes(team, 0, leaves, [&](int k) {
    if (const int pivot = leaf_info[k * batch + item]; pivot != info_ok) {
      failed = smaller(failed, k * leaf + pivot);
    }
  });
  failed = -team_max(team, -failed);
  if (part == 0 && team.rank() == 0 && info != nullptr) info[item] = failed > n ? info_ok : failed;
  if (failed > n) return;
  for_lanes(team, part * strip, smaller((part + 1) * strip, n), [&](int i) {
    leave_failed_row(matrix_of<T>(task.factor, item), InputView<T>(task.a, item), n, failed,
                     task.partial, i);
  });
}

template <class T, class Team>
SHOAL_DEVICE void lu::Summary::run(const Team& team, std::int64_t item, int /*part*/,
                                   std::byte* /*on_chip*/) const {
  const int n = smaller(a.rows, a.cols);
  const auto diagonal = [entry = a.reader<T>(item)](int i) { return entry(i, i); };
  const int zero = first_zero(team, unit_diagonal ? 0 : n, diagonal);
  const Scaling scaling{reinterpret_cast<const Shifts*>(shifts.view<std::int32_t>(item).data),
                        shifts.rows};
  const int exponent = scaling.of_determinant(team);
  if (team.rank() != 0) return;
  if (info != nullptr) info[item] = zero;
  if (det.data == nullptr) return;
  const auto swapped = matrix_of<const std::int32_t>(pivots, item);
  store_determinant<Team, deep_depth<Team>>(
      n, diagonal, [&](int i) { return swapped(i, 0); }, exponent, det, log_abs, item);
}

template <class T, class Team>
SHOAL_DEVICE void lu::Renumbering::run(const Team& team, std::int64_t item, int /*part*/,
                                       std::byte* /*on_chip*/) const {
  for_lanes(team, 0, pivots.rows, [&](int k) { ++pivots.view<std::int32_t>(item)(k, 0); });
}

template struct large::Launcher<this_target, cholesky::Verdict>;
template struct large::Launcher<this_target, lu::Summary>;
template struct large::Launcher<this_target, lu::Renumbering>;

}  // namespace shoal
