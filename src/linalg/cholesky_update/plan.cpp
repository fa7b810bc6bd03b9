#include "linalg/cholesky_update/plan.hpp"

#include "linalg/cholesky_update/job.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::cholesky_update {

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
    launch(bound, job.dtype, {device, stream});
  };
  const std::string kernel = describe_team(job.shape.lanes, device.platform) + "plane rotations";
  return {problem, device, Backend::native, kernel, 0, true, enqueue};
}

}  // namespace shoal::cholesky_update
