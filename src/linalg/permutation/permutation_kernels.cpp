// Turns LU's pivots, a sequence of row swaps, into the permutation that they make of 0, 1, 2...
#include "linalg/permutation/job.hpp"
#include "platform/kernel.hpp"
#include "team/swaps.hpp"

namespace shoal::permutation {
namespace {

/// What place k is swapped with: itself if the pivot is out of range.
SHOAL_DEVICE int partner_of(const Job& job, std::int64_t item, int k) {
  const int pivot = matrix_of<const std::int32_t>(job.pivots, item)(k, 0);
  return pivot >= 0 && pivot < job.size ? pivot : k;
}

struct Trace {
  [[maybe_unused]] static constexpr int max_registers = 32;

  Job job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t place) const {
    const auto at = static_cast<int>(place);
    matrix_of<std::int32_t>(job.permutation, item)(at, 0) = place_before_swaps<LaneTeam, 4>(
        at, job.pivot_count, [&](int k) { return partner_of(job, item, k); });
    if (place == 0 && job.info != nullptr) job.info[item] = info_ok;
  }
};

struct Swap {
  [[maybe_unused]] static constexpr int max_registers = 32;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte*) const {
    const auto order = matrix_of<std::int32_t>(job.permutation, item);
    for_lanes(team, 0, job.size, [&](int i) { order(i, 0) = i; });
    team.sync();
    if (team.rank() != 0) return;
    for_steps(team, 0, job.pivot_count,
              [&](int k) { swap_values(order(k, 0), order(partner_of(job, item, k), 0)); });
    if (job.info != nullptr) job.info[item] = info_ok;
  }
};

}  // namespace

template <Target Where>
void start(const Job& job, Queue queue) {
  if (job.traced) {
    for_each_place(Trace{job}, job.batch, job.size, 0, queue);
  } else {
    for_each_team<TeamKind::group>(Swap{job}, job.batch, job.shape, queue);
  }
}

}  // namespace shoal::permutation

SHOAL_LAUNCH(permutation::Job);
