#include "linalg/functions/schur/plan.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/arena.hpp"
#include "core/views.hpp"
#include "linalg/eig/plan.hpp"
#include "linalg/functions/schur/lapack_route.hpp"
#include "linalg/functions/schur/stages.hpp"
#include "linalg/lapack/choice.hpp"
#include "operation/if_available.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::functions {
namespace {

/// Up to this order every device has room for the single launch.
constexpr int max_order_always_fused = 32;

/// The single launch has no wide kernel. Where schur takes that, it serves only float32.
constexpr int max_fused_order = 128;
constexpr int max_fused_lanes = 160;

constexpr int staged_lanes = 256;

/// Room for the info of both Schur forms.
constexpr std::size_t info_bytes = workspace_alignment;

SchurArrays arrays_for(const SchurJob& job, Dtype dtype, bool staged) {
  const std::size_t entry = size_of(dtype);
  const auto rows = static_cast<std::size_t>(job.rows);
  SchurArrays arrays;
  Arena arena;
  arrays.spare = arena.take(rows * std::max(job.cols, min_spare_cols) * entry, entry);
  if (staged) arrays.solution = arena.take(rows * job.cols * entry, entry);
  for (int side = 0; side < job.sides(); ++side) {
    const auto n = static_cast<std::size_t>(job.order(side));
    const std::size_t packed =
        side + 1 < job.sides() ? HessenbergView<float, Memory::device>::packed_size(n) : 0;
    arrays.vectors[side] = arena.take(n * n * entry, entry);
    arrays.form[side] = arena.take((staged ? n * n : packed) * entry, entry);
    arrays.starts[side] = arena.take((n + 1) * sizeof(int), sizeof(int));
    arrays.marks[side] = arena.take(n, 1);
  }
  const bool is_on_chip = !staged && largest_order(job) <= schur_register_order;
  arrays.bytes =
      static_cast<std::int64_t>(round_up(arena.size(), is_on_chip ? entry : workspace_alignment));
  return arrays;
}

void bind(SchurJob& job, const Buffers& buffers, Workspace workspace) {
  std::ranges::copy(buffers.inputs, job.inputs);
  std::ranges::copy(buffers.outputs, job.outputs);
  job.info = buffers.info;
  job.workspace = static_cast<std::byte*>(workspace.data);
}

/// Nothing if so few matrices would fit on chip that two launches are faster.
std::optional<Plan> plan_fused(const Problem& problem, Device device, int lanes) {
  const DeviceProperties properties = device_properties(device);
  FusedSchurJob job{job_for(problem), {}};
  const Problem schur = schur_of(problem, largest_order(job));
  const bool in_registers = schur.rows <= schur_register_order;
  eig::Tuning tuning = eig::tuning_for(schur, properties);
  if (tuning.wide) {
    if (problem.dtype != Dtype::float32 || schur.rows > max_fused_order) return std::nullopt;
    tuning = {.lanes = max_fused_lanes};
  }
  tuning.residence = eig::Residence::on_chip;
  tuning.lanes = in_registers ? 1 : std::max(lanes > 0 ? lanes : tuning.lanes, 2);
  const std::optional<eig::Tier> tier = eig::choose_tier(schur, properties, tuning);
  if (!tier || tier->job.residence != eig::Residence::on_chip) return std::nullopt;

  job.layout = tier->job.layout;
  job.sweeps = tier->job.sweeps;
  job.shape = tier->shape;
  job.arrays = arrays_for(job, problem.dtype, false);
  if (in_registers) {
    const std::size_t entry = size_of(problem.dtype);
    job.arrays_on_chip = static_cast<int>(round_up(job.layout.on_chip_bytes, entry));
    job.shape = choose_team(properties, 1, job.arrays_on_chip + job.arrays.bytes, entry);
    if (job.shape.lanes > 1)
      job.shape = {.teams_per_block = 16, .on_chip_stride = job.shape.on_chip_stride};
  }
  return Plan{problem,
              device,
              Backend::native,
              describe_team(job.shape.lanes, device.platform) + "Schur form " +
                  (in_registers ? "in registers" : "on chip"),
              schur_workspace(problem) * problem.batch,
              true,
              [job, dtype = problem.dtype, device](const Buffers& buffers, Workspace workspace,
                                                   Stream stream) {
                FusedSchurJob bound = job;
                bind(bound, buffers, workspace);
                launch(bound, dtype, {device, stream});
              }};
}

Plan plan_staged(const Problem& problem, Device device, const std::vector<Plan>& stages,
                 int lanes) {
  const DeviceProperties properties = device_properties(device);
  StagedSchurJob job{job_for(problem)};
  job.arrays = arrays_for(job, problem.dtype, true);
  job.tensor_cores = properties.fp64_tensor_cores;
  job.shape = choose_team(properties, std::max(lanes, properties.warp_width), 0, 1);
  Plan whole = stages.size() == 1 ? composed(problem, device, {stages[0]})
                                  : composed(problem, device, {stages[0], stages[1]});
  whole.kernel +=
      "; " + describe_team(job.shape.lanes, device.platform) + "triangle in device memory";
  const std::size_t arrays_bytes = job.arrays.bytes * problem.batch;
  const std::size_t own_bytes = job.rows == 0 ? 0 : arrays_bytes + info_bytes * problem.batch;
  whole.workspace_bytes += own_bytes;
  if (whole.route == Backend::native)
    whole.workspace_bytes =
        std::max(whole.workspace_bytes, schur_workspace(problem) * problem.batch);

  whole.enqueue = [=, dtype = problem.dtype](const Buffers& buffers, Workspace workspace,
                                             Stream stream) {
    StagedSchurJob bound = job;
    bind(bound, buffers, workspace);
    for (int side = 0; side < job.sides() && job.rows > 0; ++side) {
      const auto square = [&](std::int64_t offset) {
        const auto entry = static_cast<std::int64_t>(size_of(dtype));
        return Output{bound.workspace + offset, job.arrays.bytes / entry, 1, job.order(side)};
      };
      const Output outputs[] = {square(job.arrays.form[side]), square(job.arrays.vectors[side])};
      auto* const info =
          reinterpret_cast<std::int32_t*>(bound.workspace + arrays_bytes) + side * job.batch;
      stages[side].enqueue({buffers.inputs.subspan(side, 1), outputs, info},
                           {bound.workspace + own_bytes, workspace.bytes - own_bytes}, stream);
      bound.form_info[side] = info;
    }
    launch(bound, dtype, {device, stream});
  };
  return whole;
}

}  // namespace

std::size_t schur_workspace(const Problem& problem) {
  const SchurJob job = job_for(problem);
  const int order = largest_order(job);
  if (order <= schur_register_order || job.rows == 0 || job.cols == 0) return 0;
  if (order <= max_order_always_fused) return arrays_for(job, problem.dtype, false).bytes;
  return arrays_for(job, problem.dtype, true).bytes + info_bytes +
         std::max(native_workspace_per_matrix(schur_of(problem, job.rows)),
                  native_workspace_per_matrix(schur_of(problem, job.cols)));
}

Plan plan_from_schur(const Problem& problem, Device device, const SchurTuning& tuning) {
  const SchurJob job = job_for(problem);
  std::vector<Plan> stages;
  stages.reserve(2);
  for (int side = 0; side < job.sides(); ++side)
    stages.push_back(plan(schur_of(problem, job.order(side)), device));
  // Even an empty sorted form has a count.
  if ((job.rows == 0 || job.cols == 0) && problem.operation != Operation::sorted_schur)
    return {problem, device, Backend::native, "nothing to do", 0, true, {}};
  if (const auto first = std::ranges::find_if(stages, lapack::is_by_lapack);
      first != stages.end()) {
    if (auto whole = if_available([&] { return plan_from_schur_by_lapack(*first, problem); }))
      return *whole;
  }
  const bool is_native =
      std::ranges::all_of(stages, [](const Plan& stage) { return stage.route == Backend::native; });
  if (is_native && !tuning.staged && job.rows > 0) {
    if (std::optional<Plan> fused = plan_fused(problem, device, tuning.lanes)) return *fused;
  }
  return plan_staged(problem, device, stages, tuning.lanes > 0 ? tuning.lanes : staged_lanes);
}

}  // namespace shoal::functions
