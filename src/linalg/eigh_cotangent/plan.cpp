#include "linalg/eigh_cotangent/plan.hpp"

#include "linalg/eigh_cotangent/job.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::eigh_cotangent {

std::size_t workspace_per_matrix(const Problem& problem) {
  return 2 * size_of(real_dtype(problem.dtype)) * problem.rows;
}

Plan plan(const Problem& problem, Device device) {
  const int n = static_cast<int>(problem.rows);
  const TeamShape shape = team_off_chip(device_properties(device), lanes_for(n, max_block_size),
                                        problem.rows * problem.cols * size_of(problem.dtype));
  const auto enqueue = [=](const Buffers& buffers, Workspace workspace, Stream stream) {
    const auto& in = buffers.inputs;
    const Output room = Output::column_major(workspace.data, n, 2);
    launch(Job{problem.dtype, problem.batch, n, shape, in[0], in[1], in[2], in[3], in[4],
               buffers.outputs[0], room, buffers.info},
           problem.dtype, {device, stream});
  };
  const std::string kernel = describe_team(shape.lanes, device.platform) + "divided differences";
  return {problem, device, Backend::native, kernel, workspace_per_matrix(problem) * problem.batch,
          true,    enqueue};
}

}  // namespace shoal::eigh_cotangent
