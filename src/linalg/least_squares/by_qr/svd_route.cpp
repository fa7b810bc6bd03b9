#include "linalg/least_squares/by_qr/svd_route.hpp"

#include "linalg/blocked/matrices.hpp"
#include "linalg/least_squares/plan.hpp"
#include "linalg/least_squares/tuning.hpp"

namespace shoal::least_squares {
namespace {

struct ThinFactors {
  Output u;
  Output s;
  Output vh;

  /// The vectors are by rows, which is how the products read them.
  ThinFactors(blocked::Scratch& scratch, const Problem& problem) {
    const auto by_rows = [&](Dtype dtype, std::int64_t rows, std::int64_t cols) {
      return Output::row_major(scratch.take(dtype, rows * cols).at.data, rows, cols);
    };
    u = by_rows(problem.dtype, problem.rows, short_side(problem));
    s = by_rows(real_dtype(problem.dtype), short_side(problem), 1);
    vh = by_rows(problem.dtype, short_side(problem), problem.cols);
  }
};

std::size_t bytes_of_factors(const Problem& problem) {
  blocked::Scratch scratch;
  const ThinFactors factors(scratch, problem);
  return scratch.bytes();
}

Problem as_lstsq(Problem problem, Backend backend) {
  problem.operation = Operation::lstsq;
  problem.backend = backend;
  return problem;
}

}  // namespace

std::size_t svd_route_workspace(const Problem& problem) {
  return bytes_of_factors(problem) + workspace_per_matrix(as_lstsq(problem, Backend::native));
}

Plan plan_svd_route(const Problem& problem, Device device, Backend backend) {
  const Plan lstsq = least_squares::plan(as_lstsq(problem, backend), device);
  Plan whole = lstsq;
  whole.problem = problem;
  whole.workspace_bytes += bytes_of_factors(problem) * problem.batch;
  whole.enqueue = [lstsq](const Buffers& buffers, Workspace workspace, Stream stream) {
    blocked::Scratch scratch(workspace, lstsq.problem.batch);
    const auto [u, s, vh] = ThinFactors(scratch, lstsq.problem);
    const Output outputs[] = {buffers.outputs[0], buffers.outputs[1], u, s, vh};
    lstsq.enqueue({buffers.inputs, outputs, buffers.info}, scratch.rest(), stream);
  };
  return whole;
}

}  // namespace shoal::least_squares
