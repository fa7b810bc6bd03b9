#include "linalg/permutation/plan.hpp"

#include "linalg/blocks/stages.hpp"
#include "linalg/permutation/job.hpp"
#include "linalg/tier_text.hpp"

namespace shoal::permutation {
namespace {

// Tracing takes a step for each entry and pivot. Swapping takes one for each pivot, but that waits
// for device memory, so it is only for many long permutations.
constexpr std::int64_t few_pivots = 256;
constexpr std::int64_t few_entries = 1 << 21;

}  // namespace

std::size_t workspace_per_matrix(const Problem& /*problem*/) { return 0; }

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
    launch_on<Kernels>(device, bound, stream);
  };
  return {problem, device, Backend::native, kernel, 0, true, enqueue};
}

}  // namespace shoal::permutation
