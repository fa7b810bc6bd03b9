#include "linalg/permutation/plan.hpp"

#include "core/failure.hpp"

namespace shoal::permutation {

std::size_t workspace_per_matrix(const Problem& /*problem*/) { return 0; }

Plan plan(const Problem& problem, Device /*device*/) {
  fail(problem, Status::unavailable, "there is no native route yet");
}

}  // namespace shoal::permutation
