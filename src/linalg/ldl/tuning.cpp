#include "linalg/ldl/tuning.hpp"

#include "linalg/ldl/plan.hpp"

namespace shoal::ldl {
namespace {

constexpr direct::TeamLimits team_limits{300, 900, 1500, 3000, 6000, 12000, 30000, 60000};
constexpr std::int64_t min_lapack_order = 48;

}  // namespace

direct::Tuning tuning_for(const Problem& problem, Platform platform) {
  return direct::tuning_for(problem, needs_of(problem), platform, team_limits);
}

bool lapack_is_faster(const Problem& problem) { return problem.rows >= min_lapack_order; }

}  // namespace shoal::ldl
