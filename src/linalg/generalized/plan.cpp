#include "linalg/generalized/plan.hpp"

#include "core/failure.hpp"

namespace shoal::generalized {

std::size_t workspace_per_matrix(const Problem& /*problem*/) { return 0; }

Plan plan(const Problem& problem, Device /*device*/) {
  fail(problem, Status::unavailable, "there is no native route yet");
}

Plan plan_lapack(const Problem& problem) { return plan(problem, {}); }

}  // namespace shoal::generalized
