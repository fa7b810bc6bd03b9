#include "linalg/eigh_cotangent/plan.hpp"

#include "linalg/large/schedule.hpp"

namespace shoal::eigh_cotangent {
namespace {

large::Matrices take_reaches(const Problem& problem, large::Scratch& scratch) {
  return scratch.take(real_dtype(problem.dtype), problem.rows, 2);
}

}  // namespace

std::size_t workspace_per_matrix(const Problem& problem) {
  large::Scratch scratch;
  take_reaches(problem, scratch);
  return scratch.bytes();
}

Plan plan(const Problem& problem, Device device) {
  const auto steps = [problem](const large::Schedule& schedule, const Buffers& buffers,
                               large::Scratch scratch) {
    const std::int64_t n = problem.rows;
    const auto input = [&](int k, std::int64_t cols) {
      return large::matrices_of(buffers.inputs[k], problem.dtype, n, cols);
    };
    const Job job{input(0, n),
                  input(1, 1),
                  input(2, 1),
                  input(3, n),
                  input(4, n),
                  large::matrices_of(buffers.outputs[0], problem.dtype, n, n),
                  take_reaches(problem, scratch),
                  buffers.info};
    schedule.launch(job, problem.dtype, {1, static_cast<int>(std::min<std::int64_t>(n, 256))});
  };
  return plan_of(problem, device, large::Tuning{}, "cotangent", workspace_per_matrix(problem),
                 steps);
}

}  // namespace shoal::eigh_cotangent
