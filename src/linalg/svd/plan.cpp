#include "linalg/svd/plan.hpp"

#include <algorithm>

#include "core/failure.hpp"

namespace shoal::svd {

std::vector<OutputShape> output_shapes(const Problem& problem) {
  const std::int64_t m = problem.rows;
  const std::int64_t n = problem.cols;
  const std::int64_t k = std::min(m, n);
  const OutputShape values{"s", real_dtype(problem.dtype), 1, k, 1};
  if (!problem.options.vectors) return {values};
  const bool full = problem.options.full;
  return {
      {"u", problem.dtype, 2, m, full ? m : k}, values, {"vh", problem.dtype, 2, full ? n : k, n}};
}

std::size_t workspace_per_matrix(const Problem& /*problem*/) { return 0; }

Plan plan_native(const Problem& problem, Device /*device*/, const SpectralTuning& /*tuning*/) {
  fail(problem, Status::unavailable, "no native route");
}

Plan plan(const Problem& problem, Device device) {
  return plan_native(problem, device, spectral_tuning(problem));
}

}  // namespace shoal::svd
