// The last step of a blocked Cholesky: its info, and what a matrix that failed is left with.
#include "linalg/blocked/kernel.hpp"
#include "linalg/cholesky/blocked.hpp"
#include "linalg/cholesky/failure.hpp"

namespace shoal::cholesky {

template <class T, concepts::Team Team>
SHOAL_DEVICE void ReportFailure::run(const Team& team, std::int64_t item, int part,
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

}  // namespace shoal::cholesky

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<cholesky::ReportFailure>);
