#include "linalg/eig/plan.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "core/arena.hpp"
#include "linalg/eig/blocked/plan.hpp"
#include "linalg/eig/chain_stretch.hpp"
#include "linalg/eig/layout.hpp"
#include "operation/tier_text.hpp"
#include "platform/launch.hpp"

namespace shoal::eig {
namespace {

bool has_workspace(const Problem& problem, const Tuning& tuning) {
  const auto bytes = static_cast<std::size_t>(problem.rows * problem.cols) * size_of(problem.dtype);
  return bytes > tuning.workspace_free_bytes;
}

/// The warp that chases the bulge has a lane for each column, which limits a stretch to its width.
constexpr int narrowest_warp = 32;

std::size_t sweep_bytes(Dtype dtype, const Sweeps& sweeps, int lanes, int warp_width) {
  // A logged step is three reals, padded to four where lanes share it. So are a bulge's shifts.
  int reals = (lanes == 1 ? 3 : 4) * (sweeps.log_capacity + 1) * (lanes > warp_width ? 2 : 1);
  if (sweeps.bulges > 1) {
    const int shifts = sweeps.bulges * (bulge_order(dtype) - 1);
    const int chain = std::max(4 * chain_log_entries(sweeps.bulges, sweeps.chain_steps),
                               2 * shift_search_entries(shifts, is_complex(dtype)));
    reals = std::max(reals, 4 * sweeps.bulges + chain);
  }
  return reals * size_of(real_dtype(dtype));
}

}  // namespace

std::optional<Tier> choose_tier(const Problem& problem, const DeviceProperties& device,
                                const Tuning& tuning) {
  const int n = static_cast<int>(problem.rows);
  const int width = device.warp_width;
  Job job;
  job.sweeps = {.most = tuning.sweeps_per_eigenvalue * std::max(n, 10),
                .log_capacity = std::min({n - 1, tuning.log_capacity, narrowest_warp}),
                .chain_steps = tuning.chain_steps,
                .rows_per_bulge = tuning.rows_per_bulge};

  const bool prefers_registers = tuning.residence == Residence::registers;
  if (prefers_registers && n >= min_register_order && n <= max_register_order &&
      !problem.options.left) {
    job.residence = Residence::registers;
    return Tier{job, single_lanes(device, size_of(problem.dtype) * n * n)};
  }

  const auto try_residence = [&](Residence residence, int lanes) {
    job.residence = residence;
    job.is_wide =
        width > 1 && lanes >= width && (tuning.wide || residence == Residence::hessenberg_on_chip);
    const int tiles = chain_tiles(tuning.bulges, tuning.chain_steps, bulge_order(problem.dtype));
    job.sweeps.bulges = job.is_wide && lanes >= width + tiles ? tuning.bulges : 1;
    const bool fuses = job.is_wide && n <= max_fused_rows(size_of(problem.dtype)) * width;
    job.layout =
        make_layout(problem, residence, sweep_bytes(problem.dtype, job.sweeps, lanes, width),
                    fuses ? fused_reduction_entries(n, divide_up(lanes, width)) : 0);
    make_room_to_refine(job.layout, problem,
                        residence != Residence::on_chip && has_workspace(problem, tuning));
    return fits(device, job.layout.on_chip_bytes) &&
           (job.layout.workspace_bytes == 0 || has_workspace(problem, tuning));
  };

  for (const Residence residence : {prefers_registers ? Residence::on_chip : tuning.residence,
                                    Residence::on_chip, Residence::hessenberg_on_chip}) {
    int lanes =
        width == 1 ? 1 : std::max(tuning.lanes, residence == Residence::on_chip ? 1 : width);
    // A team that had to be widened may need a larger log.
    while (try_residence(residence, lanes)) {
      const TeamShape shape =
          choose_team(device, lanes, job.layout.on_chip_bytes, size_of(problem.dtype));
      if (shape.lanes == lanes) return Tier{job, shape};
      lanes = shape.lanes;
    }
  }
  return std::nullopt;
}

std::size_t workspace_per_matrix(const Problem& problem) {
  if (!has_workspace(problem, {})) return 0;
  return std::max(make_layout(problem, Residence::hessenberg_on_chip, 0).workspace_bytes,
                  blocked_workspace(problem, multishift_tuning(problem)));
}

std::string describe_tier(int lanes, Residence residence, int bulges) {
  std::string team = describe_team(lanes);
  if (bulges > 1) team += std::to_string(bulges) + " bulges, ";
  switch (residence) {
    case Residence::on_chip:
      return team + "on chip";
    case Residence::hessenberg_on_chip:
      return team + "Hessenberg form on chip";
    case Residence::registers:
      return team + "in registers";
  }
  no_such_value("residence");
}

Plan plan_native(const Problem& problem, Device device, const Tuning& tuning) {
  const DeviceProperties properties = device_properties(device);
  Plan plan{problem, device, Backend::native, "nothing to do", 0, true, {}};
  if (problem.rows == 0) return plan;

  const std::optional<Tier> chosen = choose_tier(problem, properties, tuning);
  if (!chosen) fail_to_fit(problem, properties);
  const Tier tier = *chosen;
  plan.kernel = device.platform == Platform::cpu
                    ? "one thread per matrix"
                    : describe_tier(tier.shape.lanes, tier.job.residence, tier.job.sweeps.bulges);
  plan.workspace_bytes = tier.job.layout.workspace_bytes * problem.batch;
  plan.enqueue = [tier, problem, device](const Buffers& buffers, Workspace workspace,
                                         Stream stream) {
    Job job = tier.job;
    bind(job, problem, buffers);
    job.workspace = static_cast<std::byte*>(workspace.data);
    const auto launch_as = [&]<class Kind>(const Kind& kind) {
      launch(ForTeams<Kind>{kind, problem.batch, tier.shape}, problem.dtype, {device, stream});
    };
    if (job.residence == Residence::registers) {
      launch_as(RegisterJob{job});
    } else {
      launch_as(job);
    }
  };
  return plan;
}

Plan plan(const Problem& problem, Device device) {
  const DeviceProperties properties = device_properties(device);
  const Tuning tuning = tuning_for(problem, properties);
  if (!has_workspace(problem, tuning)) return plan_native(problem, device, tuning);
  const bool is_blocked =
      multishift_is_faster(problem, properties) || !choose_tier(problem, properties, tuning);
  Plan plan = is_blocked ? plan_blocked(problem, device, multishift_tuning(problem, properties))
                         : plan_native(problem, device, tuning);
  plan.workspace_bytes = workspace_per_matrix(problem) * problem.batch;
  return plan;
}

}  // namespace shoal::eig
