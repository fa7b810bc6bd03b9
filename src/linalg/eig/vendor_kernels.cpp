#include "linalg/blocked/kernel.hpp"
#include "linalg/eig/residual.hpp"
#include "linalg/eig/vendor_job.hpp"

namespace shoal::eig {

template <class T, concepts::Team Team>
SHOAL_DEVICE void RejectLargeResiduals::run(const Team& team, std::int64_t item, int part,
                                            std::byte* /*on_chip*/) const {
  using R = Real<T>;
  const int n = request.n;
  const Eigenpairs<T> pairs(request, item, n, power_of_two<R>(-record.exponent[item]), false);
  R square = 0;
  for_lanes(team, 0, n, [&](int i) {
    square += abs_squared(pairs.template residual<Team>(i, pairs.value(part),
                                                        [&](int k) { return pairs.v(k, part); }));
  });
  const R bound = residual_bound<R>(n);
  const bool too_large =
      team_sum(team, square) > bound * bound * team_sum(team, pairs.norms_of_a(team).square);
  team.sync();
  if (too_large && team.rank() == 0) pairs.w(part, 0) = not_a_number<Complex<R>>();
}

}  // namespace shoal::eig

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eig::RejectLargeResiduals>);
