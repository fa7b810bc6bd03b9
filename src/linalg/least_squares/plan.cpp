#include "linalg/least_squares/plan.hpp"

#include <cmath>

#include "core/arena.hpp"
#include "linalg/eigh_svd/tier.hpp"
#include "linalg/lapack/choice.hpp"
#include "linalg/least_squares/job.hpp"
#include "linalg/least_squares/lapack_route.hpp"
#include "linalg/least_squares/tuning.hpp"
#include "operation/if_available.hpp"
#include "operation/stages.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::least_squares {
namespace {

/// The job without what depends on the device.
Job job_of(const Problem& problem) {
  Job job;
  job.dtype = problem.dtype;
  job.batch = problem.batch;
  job.rows = static_cast<int>(problem.rows);
  job.cols = static_cast<int>(problem.cols);
  job.rtol = rtol_of(problem);
  const bool empty = problem.rows == 0 || problem.cols == 0;
  if (problem.operation == Operation::pinv) {
    job.sides = job.rows;
    return job;
  }
  job.sides = static_cast<int>(problem.right_hand_sides);
  job.method = empty || eigh_svd::has_workspace(problem, {}) ? Method::products : Method::columns;
  job.refined = job.rows > job.cols && job.cols > 1;
  if (job.method == Method::products && !empty) {
    // No shorter than U is wide, so that the segments' results take at most twice the bytes of b.
    job.segment_rows = std::max({job.values(), 64, static_cast<int>(std::sqrt(job.rows) / 8)});
    job.segments = (job.rows - 1) / job.segment_rows + 1;
  }
  return job;
}

std::size_t projection_bytes(const Job& job) {
  return round_up(size_of(job.dtype) * job.segments * job.values() * job.sides,
                  workspace_alignment);
}

TeamShape column_teams(const Problem& problem, const Job& job, const DeviceProperties& device) {
  const std::size_t element = size_of(job.dtype);
  const std::size_t bytes =
      element * (job.refined ? 2 * job.rows + 3 * job.cols : job.rows + job.values());
  const int longer = std::max(job.rows, job.cols);
  const bool few = job.batch * job.sides <= few_lanes / device.warp_width;
  for (int lanes = lanes_for(few ? longer : longer / 4, device.warp_width);
       lanes <= device.warp_width; lanes *= 2) {
    if (auto shape = choose_crew(device, lanes, staggered(bytes, lanes, element))) {
      // A CPU estimates an item's work from this stride, and each team reads a whole factor.
      if (device.warp_width == 1) shape->on_chip_stride *= job.values();
      return *shape;
    }
  }
  fail_to_fit(problem, device);
}

/// BLAS refines nothing, and for a few right-hand sides it does not repay the copies of the
/// factors.
bool suits_blas(const Job& job) {
  return job.method == Method::inverse || (job.method == Method::products && job.sides >= 4);
}

/// The stage after the svd.
Plan plan_solution(const Problem& problem, Device device) {
  const DeviceProperties properties = device_properties(device);
  Job job = job_of(problem);
  job.overflow_shape =
      team_off_chip(properties, lanes_for(job.rows / 16, properties.warp_width), 0);
  std::string kernel = "products";
  if (job.method == Method::columns) {
    job.shape = column_teams(problem, job, properties);
    kernel = job.refined ? "refined columns" : "columns";
  } else {
    job.shape = team_off_chip(properties, lanes_for(job.segments / 4, properties.warp_width),
                              job.segments * size_of(job.dtype));
  }
  const auto enqueue = [job, device](const Buffers& buffers, Workspace workspace, Stream stream) {
    const auto factors = buffers.outputs.last(3);
    Job bound = job;
    bound.a = buffers.inputs[0];
    bound.x = buffers.outputs[0];
    if (job.method != Method::inverse) {
      bound.b = buffers.inputs[1];
      bound.rank = buffers.outputs[1];
    }
    bound.u = factors[0];
    bound.s = factors[1];
    bound.vh = factors[2];
    bound.workspace = workspace.data;
    launch(bound, job.dtype, {device, stream});
  };
  const std::size_t workspace = projection_bytes(job) * problem.batch;
  return {problem, device, Backend::native, kernel, workspace, true, enqueue};
}

}  // namespace

double rtol_of(const Problem& problem) {
  const double epsilon =
      is_single_precision(problem.dtype) ? Limits<float>::epsilon : Limits<double>::epsilon;
  // Without the cap, a very tall matrix in single precision would lose every value.
  return problem.rtol.value_or(
      std::min(static_cast<double>(long_side(problem)) * epsilon, std::sqrt(epsilon)));
}

std::size_t workspace_per_matrix(const Problem& problem) {
  return std::max(native_workspace_per_matrix(stage_of(problem, Operation::svd)),
                  projection_bytes(job_of(problem)));
}

Plan plan(const Problem& problem, Device device) {
  const Plan svd = shoal::plan(stage_of(problem, Operation::svd), device);
  if (lapack::is_by_lapack(svd) && suits_blas(job_of(problem))) {
    if (auto found = if_available([&] { return plan_products_by_blas(svd, problem); }))
      return *found;
  }
  const Plan solution = plan_solution(problem, device);
  Plan whole = composed(problem, device, {svd, solution});
  whole.enqueue = [svd, solution](const Buffers& buffers, Workspace workspace, Stream stream) {
    if (svd.problem.rows > 0 && svd.problem.cols > 0) {
      svd.enqueue({buffers.inputs.first(1), buffers.outputs.last(3), buffers.info}, workspace,
                  stream);
    }
    solution.enqueue(buffers, workspace, stream);
  };
  return whole;
}

}  // namespace shoal::least_squares
