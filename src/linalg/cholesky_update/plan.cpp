#include "linalg/cholesky_update/plan.hpp"

#include "linalg/blocks/stages.hpp"
#include "linalg/cholesky_update/job.hpp"
#include "linalg/tier_text.hpp"

namespace shoal::cholesky_update {

std::size_t workspace_per_matrix(const Problem& /*problem*/) { return 0; }

Plan plan(const Problem& problem, Device device) {
  Job job;
  job.dtype = problem.dtype;
  job.batch = problem.batch;
  job.n = static_cast<int>(problem.rows);
  // A lane for each entry of the average row.
  job.shape = team_off_chip(device_properties(device), lanes_for(job.n / 2, max_block_size),
                            problem.rows * problem.cols * size_of(problem.dtype));
  const auto enqueue = [job, device](const Buffers& buffers, Workspace, Stream stream) {
    Job bound = job;
    bound.r = buffers.inputs[0];
    bound.w = buffers.inputs[1];
    bound.factor = buffers.outputs[0];
    bound.info = buffers.info;
    launch_on<Kernels>(device, bound, stream);
  };
  const std::string kernel = describe_team(job.shape.lanes, device.platform) + "plane rotations";
  return {problem, device, Backend::native, kernel, 0, true, enqueue};
}

}  // namespace shoal::cholesky_update
