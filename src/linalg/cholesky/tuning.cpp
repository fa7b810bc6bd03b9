#include "linalg/cholesky/tuning.hpp"

#include "linalg/blocked/tuning.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/vendor/crossovers.hpp"

namespace shoal::cholesky {
namespace {

constexpr direct::TeamLimits team_limits{130, 300, 1200, 2500, 5500, 18000, 45000, 115000};

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  return direct::tuning_for(problem, Task::needs(problem), platform, team_limits);
}

bool may_be_blocked(const Problem& problem) { return !blocked::is_thin(Task::needs(problem)); }

bool is_blocked(const Problem& problem, Platform platform, bool fits_on_chip) {
  return blocked::beats_one_team(problem, Task::needs(problem), platform, fits_on_chip);
}

bool lapack_is_faster(const Problem& problem) {
  return direct::has_entries(problem, 0, direct::lapack_entries(problem.dtype));
}

bool vendor_is_faster(const Problem& problem) {
  return vendor::wins(problem, vendor::Work::cholesky);
}

vendor::Tuning vendor_tuning(const Problem& problem) {
  if (problem.batch > 1 && (problem.rows < 512 || problem.batch > 8)) return {.batched = true};
  return vendor::usual_tuning(problem);
}

}  // namespace shoal::cholesky
