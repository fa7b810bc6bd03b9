#include "linalg/ldl/tuning.hpp"

#include "linalg/ldl/plan.hpp"

namespace shoal::ldl {
namespace {

constexpr direct::TeamLimits team_limits{300, 900, 1500, 3000, 6000, 12000, 30000, 100000};

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  direct::Tuning tuning = direct::tuning_for(problem, needs_of(problem), platform, team_limits);
  // Tiles would reach far past the diagonal of so short a row.
  if (problem.operation == Operation::ldl_factor && problem.rows <= 8)
    tuning.storage = Storage::entries;
  return tuning;
}

bool lapack_is_faster(const Problem& problem) {
  return direct::has_entries(problem, 0, direct::lapack_entries(problem.dtype));
}

}  // namespace shoal::ldl
