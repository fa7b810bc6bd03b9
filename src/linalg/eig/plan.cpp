#include "linalg/eig/plan.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "linalg/eig/blocked/plan.hpp"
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

}  // namespace

std::optional<Tier> choose_tier(const Problem& problem, const DeviceProperties& device,
                                const Tuning& tuning) {
  const int n = static_cast<int>(problem.rows);
  const int width = device.warp_width;
  Job job;
  job.log_capacity = std::min({n - 1, tuning.log_capacity, narrowest_warp});
  job.max_sweeps = tuning.sweeps_per_eigenvalue * std::max(n, 10);

  const bool prefers_registers = tuning.residence == Residence::registers;
  if (prefers_registers && n >= min_register_order && n <= max_register_order &&
      !problem.options.left) {
    job.residence = Residence::registers;
    return Tier{job, single_lanes(device, size_of(problem.dtype) * n * n)};
  }

  const auto try_residence = [&](Residence residence, int lanes) {
    // A logged step is three reals, padded to four where lanes share it.
    const std::size_t real_bytes = size_of(real_dtype(problem.dtype));
    const std::size_t step_bytes = (lanes == 1 ? 3 : 4) * real_bytes;
    const std::size_t logs = lanes > width ? 2 : 1;
    job.residence = residence;
    job.layout = make_layout(problem, residence, logs * (job.log_capacity + 1) * step_bytes);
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

std::string describe_tier(int lanes, Residence residence) {
  const std::string team = describe_team(lanes);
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
                    : describe_tier(tier.shape.lanes, tier.job.residence);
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
  const Tuning tuning = tuning_for(problem);
  if (!has_workspace(problem, tuning)) return plan_native(problem, device, tuning);
  const bool is_blocked = multishift_is_faster(problem, device.platform) ||
                          !choose_tier(problem, device_properties(device), tuning);
  Plan plan = is_blocked
                  ? plan_blocked(problem, device,
                                 multishift_tuning(problem, device_properties(device).processors))
                  : plan_native(problem, device, tuning);
  plan.workspace_bytes = workspace_per_matrix(problem) * problem.batch;
  return plan;
}

}  // namespace shoal::eig
