#include "linalg/functions/programs/plan.hpp"

#include <algorithm>
#include <utility>

#include "core/arena.hpp"
#include "operation/tier_text.hpp"
#include "platform/memory.hpp"

namespace shoal::functions {
namespace {

/// Nothing if a warp of the small teams does not fit on chip.
std::optional<TeamShape> crew_for(const Needs& needs, const Problem& problem,
                                  const DeviceProperties& device, const Tuning& tuning) {
  const std::size_t scalar = size_of(problem.dtype);
  if (tuning.tier == Tier::registers) {
    const std::size_t operands = (needs.staged + 1) * problem.rows * problem.cols * scalar;
    return choose_crew(device, 1, staggered(operands, 1, scalar));
  }
  // The lanes are those of a FixedGroup. The gap puts neighbouring groups in different banks.
  const std::size_t order = group_order_for(needs, static_cast<int>(problem.rows), scalar);
  const std::size_t entry = needs.width * scalar;
  const auto lanes = static_cast<int>(order * order * std::min<std::size_t>(entry, 16) / 64);
  return choose_crew(device, lanes, needs.slots * order * order * entry + 64);
}

}  // namespace

std::size_t program_workspace(const Needs& needs, const Problem& problem, const Tuning& tuning) {
  const bool is_small = !needs.is_only_large && !needs_many_blocks(problem) &&
                        slot_bytes(needs, problem, Tier::block) < tuning.workspace_free_bytes;
  return is_small ? 0 : progress_bytes + slot_bytes(needs, problem, Tier::in_memory);
}

ProgramLaunch::ProgramLaunch(const Needs& needs, const Problem& problem, Device device,
                             const std::optional<Tuning>& given, Start start)
    : dtype_(problem.dtype), device_(device), start_(start) {
  const DeviceProperties properties = device_properties(device);
  if (problem.rows == 0 || problem.cols == 0) return;
  const Tuning tuning = given ? *given : tuning_for(needs, problem, properties);
  workspace_bytes_ = program_workspace(needs, problem, tuning) * problem.batch;
  job_.tier = tuning.tier;
  job_.rows = static_cast<int>(problem.rows);
  job_.cols = static_cast<int>(problem.cols);
  job_.batch = problem.batch;
  job_.tensor_cores = tuning.tensor_cores && properties.fp64_tensor_cores;
  if (job_.tier == Tier::registers || job_.tier == Tier::group) {
    const std::optional<TeamShape> crew = crew_for(needs, problem, properties, tuning);
    if (crew) job_.shape = *crew;
    if (!crew) job_.tier = Tier::block;
  }
  job_.stride = stride_for(job_.tier, job_.rows, needs.width * size_of(dtype_));
  const std::size_t bytes = slot_bytes(needs, problem, job_.tier);
  const int lanes = std::max(tuning.lanes, properties.warp_width);
  if (job_.tier == Tier::block) {
    if (!fits(properties, bytes)) fail_to_fit(problem, properties);
    job_.shape = choose_team(properties, lanes, bytes, 1);
  } else if (job_.tier == Tier::in_memory) {
    if (program_workspace(needs, problem, tuning) == 0) fail_to_fit(problem, properties);
    const bool stages = needs.stages_products && properties.warp_width > 1;
    job_.shape =
        choose_team(properties, lanes, stages ? staged_shape(needs, dtype_).on_chip_bytes() : 0, 1);
    job_.by_parts = tuning.by_parts;
    job_.tile_rows = tuning.tile_rows;
    job_.tile_cols = tuning.tile_cols;
    const std::int64_t tiles =
        std::int64_t{divide_up(job_.rows, job_.tile_rows)} * divide_up(job_.cols, job_.tile_cols);
    job_.parts = static_cast<int>(std::min<std::int64_t>(tuning.parts, tiles));
    job_.slots_stride = static_cast<std::int64_t>(bytes);
  }
}

void ProgramLaunch::enqueue(const Operands& operands, Workspace workspace, Stream stream) const {
  Job job = job_;
  static_cast<Operands&>(job) = operands;
  if (job.tier == Tier::in_memory) {
    auto* const memory = static_cast<std::byte*>(workspace.data);
    job.slots = memory + progress_bytes * job.batch;
    if (job.parts > 1) {
      job.progress = memory;
      clear(device_, memory, progress_bytes * job.batch, stream);
    }
  }
  start_(job, dtype_, {device_, stream});
}

std::string ProgramLaunch::describe(const std::string& method) const {
  if (job_.batch == 0) return "nothing to do";
  if (job_.tier == Tier::in_memory) {
    return method + " by tiles in device memory";
  }
  return describe_team(job_.shape.lanes, device_.platform) + method +
         (job_.tier == Tier::registers ? " in registers" : " on chip");
}

Plan ProgramLaunch::plan(const Problem& problem, const std::string& method,
                         std::function<Operands(const Buffers&)> bind) const {
  return {problem,
          device_,
          Backend::native,
          describe(method),
          workspace_bytes_,
          true,
          [self = *this, bind = std::move(bind)](const Buffers& buffers, Workspace workspace,
                                                 Stream stream) {
            self.enqueue(bind(buffers), workspace, stream);
          }};
}

Operands operands_of(const Buffers& buffers) {
  Operands operands;
  std::ranges::copy(buffers.inputs, operands.inputs);
  std::ranges::copy(buffers.outputs, operands.outputs);
  operands.info = buffers.info;
  return operands;
}

}  // namespace shoal::functions
