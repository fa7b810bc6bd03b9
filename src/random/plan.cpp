#include "random/plan.hpp"

#include <algorithm>

#include "platform/launch.hpp"
#include "random/job.hpp"
#include "random/tuning.hpp"

namespace shoal::random {

Plan plan_draws(const Problem& problem, Device device) {
  const DeviceProperties properties = device_properties(device);
  DrawJob job{.operation = problem.operation,
              .dtype = problem.dtype,
              .format = NarrowFormat(problem.dtype),
              .batch = problem.batch,
              .count = problem.entries,
              .offset = problem.offset,
              .legacy = problem.options.legacy,
              .minval = problem.minval,
              .maxval = problem.maxval,
              .shape = {},
              .key = {},
              .shift = {{}, problem.index_dtype},
              .values = {}};
  const int lanes = lanes_for(job.count / values_at_once, properties.warp_width);
  const std::int64_t at_once = values_at_once * lanes_of_a_processor * properties.processors;
  const auto turns = device.platform == Platform::cpu
                         ? turns_of_a_thread
                         : std::clamp<std::int64_t>(job.batch * job.count / at_once, 1, most_turns);
  job.span = static_cast<int>(turns * lanes * values_at_once);
  job.spans = (job.count + job.span - 1) / job.span;
  job.shape = team_off_chip(properties, lanes, std::min<std::int64_t>(job.count, job.span));

  const auto enqueue = [job, device](const Buffers& buffers, Workspace, Stream stream) {
    DrawJob bound = job;
    bound.key = buffers.inputs[0];
    if (buffers.inputs.size() > 1) bound.shift.at = buffers.inputs[1];
    bound.values = buffers.outputs[0];
    launch(bound, {device, stream});
  };
  const char* kernel = job.legacy ? "Threefry2x32, legacy layout" : "Threefry2x32, partitionable";
  return {problem, device, Backend::native, kernel, 0, true, enqueue};
}

Plan plan_hash(const Problem& problem, Device device) {
  device_properties(device);  // throws if there is no such device
  const auto enqueue = [batch = problem.batch, device](const Buffers& buffers, Workspace,
                                                       Stream stream) {
    HashJob job{.batch = batch, .words = {}, .hashes = {}};
    std::ranges::copy(buffers.inputs, job.words);
    std::ranges::copy(buffers.outputs, job.hashes);
    launch(job, {device, stream});
  };
  return {problem, device, Backend::native, "Threefry2x32", 0, true, enqueue};
}

Plan plan_key(const Problem& problem, Device device) {
  device_properties(device);
  const auto enqueue = [problem, device](const Buffers& buffers, Workspace, Stream stream) {
    const Integers seed{buffers.inputs[0], problem.index_dtype};
    launch(KeyJob{problem.batch, seed, buffers.outputs[0]}, {device, stream});
  };
  return {problem, device, Backend::native, "the two words of each seed", 0, true, enqueue};
}

}  // namespace shoal::random
