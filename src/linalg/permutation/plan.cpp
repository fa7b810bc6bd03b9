#include "linalg/permutation/plan.hpp"

#include "linalg/permutation/job.hpp"
#include "linalg/permutation/tuning.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::permutation {

Plan plan(const Problem& problem, Device device) {
  const DeviceProperties properties = device_properties(device);
  Job job;
  job.batch = problem.batch;
  job.size = static_cast<int>(problem.rows);
  job.pivot_count = static_cast<int>(problem.cols);
  job.traced = device.platform != Platform::cpu &&
               (problem.cols <= few_pivots || problem.batch * problem.rows <= few_entries);
  job.shape = team_off_chip(properties, properties.warp_width, problem.rows * sizeof(std::int32_t));
  const std::string kernel = job.traced ? "one lane per entry, swaps traced back"
                                        : describe_team(job.shape.lanes, device.platform) + "swaps";
  const auto enqueue = [job, device](const Buffers& buffers, Workspace, Stream stream) {
    Job bound = job;
    bound.pivots = buffers.inputs[0];
    bound.permutation = buffers.outputs[0];
    bound.info = buffers.info;
    launch(bound, {device, stream});
  };
  return {problem, device, Backend::native, kernel, 0, true, enqueue};
}

}  // namespace shoal::permutation
