#include "linalg/eigh/plan.hpp"

#include <algorithm>

#include "core/failure.hpp"

namespace shoal::eigh {

std::vector<OutputShape> output_shapes(const Problem& problem) {
  if (problem.rows != problem.cols) reject(problem, "a square matrix", shape_text(problem));
  const std::int64_t n = problem.rows;
  std::vector<OutputShape> shapes{{"w", real_dtype(problem.dtype), 1, n, 1}};
  if (problem.options.vectors) shapes.push_back({"v", problem.dtype, 2, n, n});
  return shapes;
}

std::size_t workspace_per_matrix(const Problem& /*problem*/) { return 0; }

Plan plan_native(const Problem& problem, Device /*device*/, const SpectralTuning& /*tuning*/) {
  fail(problem, Status::unavailable, "no native route");
}

Plan plan(const Problem& problem, Device device) {
  return plan_native(problem, device, spectral_tuning(problem));
}

}  // namespace shoal::eigh
