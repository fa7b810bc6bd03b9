// The last steps of the blocked LU: what it reads off the diagonal and the pivots.
#include "linalg/blocked/kernel.hpp"
#include "linalg/lu/blocked.hpp"
#include "linalg/lu/diagonal.hpp"
#include "team/equilibration.hpp"

namespace shoal::lu {

template <class T, concepts::Team Team>
SHOAL_DEVICE void Summary::run(const Team& team, std::int64_t item, int /*part*/,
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
  const auto pivot = [&](int i) { return swapped(i, 0); };
  store_determinant(determinant_of<deep_depth<Team>>(LaneTeam{}, n, diagonal, pivot, exponent), det,
                    log_abs, item);
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void Renumbering::run(const Team& team, std::int64_t item, int /*part*/,
                                   std::byte* /*on_chip*/) const {
  for_lanes(team, 0, pivots.rows, [&](int k) { ++pivots.view<std::int32_t>(item)(k, 0); });
}

}  // namespace shoal::lu

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<lu::Summary>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<lu::Renumbering>);
