#include "linalg/cholesky/blocked.hpp"

#include <algorithm>

#include "linalg/blocked/leaves.hpp"
#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/product.hpp"
#include "linalg/cholesky/on_chip.hpp"
#include "linalg/cholesky/panel_job.hpp"
#include "linalg/cholesky/strips_job.hpp"
#include "linalg/lu/triangular/solve.hpp"
#include "linalg/strips/plan.hpp"
#include "linalg/strips/tuning.hpp"

namespace shoal::cholesky {
namespace {

using blocked::Matrices;
using blocked::Schedule;

/// The blocks on the diagonal, each of which has an `info`.
struct Leaves {
  int order;
  int count;
};

/// Left-looking update of the `width` columns from `target` on, by the factored ones [first,
/// target).
void update(const Schedule& schedule, const Matrices& l, int first, int target, int width) {
  const Matrices done = l.block(target, first, l.rows - target, target - first);
  multiply(schedule, -1, done, done.row_range(0, width).adjoint(), 1,
           l.block(target, target, done.rows, width));
}

/// Left-looking: update, potrf and trsm for each block column. It has the least arithmetic, for a
/// batch that keeps the device busy.
Leaves factor_by_leaves(const Schedule& schedule, const Matrices& l, std::int32_t* leaf_info) {
  const int n = l.rows;
  const int leaf = triangle_order(schedule, l.dtype);
  // The last leaf has no rows under it, and so can absorb a short remainder.
  const int leaves = std::max(divide_up(n - leaf / 5, leaf), 1);
  for (int k = 0; k < leaves; ++k) {
    const int j = k * leaf;
    const int width = k + 1 < leaves ? leaf : n - j;
    const Matrices column = l.block(j, j, n - j, width);
    const Matrices diagonal = column.row_range(0, width);
    update(schedule, l, 0, j, width);
    // The leaf's upper triangle becomes zero. A leaf that fails keeps the columns that it finished.
    run_leaf(on_chip, schedule,
             leaf_problem(schedule, Operation::cholesky, diagonal, {.partial = true}),
             {as_input(diagonal.at)}, {diagonal.at}, leaf_info + k * schedule.batch);
    solve(schedule, triangular::Triangle{diagonal}.conjugate(), column.from(width, 0).transpose());
  }
  return {leaf, leaves};
}

/// With the fewest dependent launches: one for each panel. The updates are recursive within a span
/// of panels, so that most have a short inner dimension.
Leaves factor_by_panels(const Schedule& schedule, const Matrices& l, std::int32_t* leaf_info) {
  const int n = l.rows;
  const auto too_wide = [&](int width) {
    return width > schedule.tuning.triangle ||
           FusedPanel::blocks(l.dtype, width, 1).on_chip_bytes > schedule.on_chip_bytes();
  };
  int width = FusedPanel::max_width;
  while (width > FusedPanel::min_width && too_wide(width)) width /= 2;
  const int span = 1 << schedule.tuning.fused_levels;
  const int leaves = divide_up(n, width);
  for (int k = 1; k < leaves; ++k) {
    const int j = k * width;
    schedule.launch(FusedPanel{l.from(j - width, j - width), width}, l.dtype,
                    FusedPanel::blocks(l.dtype, width, divide_up(n - j, FusedPanel::rows - width)));
    const int within = k % span;
    const int reach = (within > 0 ? within & -within : span) * width;
    update(schedule, l, within > 0 ? j - reach : 0, j, std::min(reach, n - j));
  }
  schedule.launch(FusedPanel{l, width, leaf_info, schedule.batch}, l.dtype,
                  FusedPanel::blocks(l.dtype, width, leaves));
  // An update of several leaves also writes above them.
  if (leaves > 3) copy(schedule, l, l, blocked::Keep::lower);
  return {width, leaves};
}

Leaves factor_by_strips(const Schedule& schedule, const Matrices& a, const Matrices& l,
                        const Matrices& leaf_info, const blocked::Scratch& scratch) {
  StripsJob job{strips::job_for(schedule, a, l, leaf_info, l.cols, scratch)};
  const int tiles = strips::warp_tiles(is_complex(l.dtype));
  for (int tile = 0; tile < job.steps; tile += 2) job.blocks += job.warps - tile / tiles;
  job.shape = {TeamKind::block, strips::warp_lanes, 1,
               static_cast<int>(strips::stages_bytes(size_of(l.dtype), tiles + 2))};
  strips::set_window(schedule, job,
                     strips::cholesky_strips_at_once(l.dtype, l.rows) * (job.warps + 1) / 2);
  strips::clear_counters(schedule, job);
  launch(job, l.dtype, {schedule.device, schedule.stream});
  return {strips::side, job.steps};
}

/// Room for an `info` for each leaf, however small the device's leaves are. They lie leaves x
/// batch.
Matrices take_leaf_info(blocked::Scratch& scratch, const Problem& problem) {
  Matrices info = scratch.take(Dtype::int32, problem.rows);
  info.at.batch_stride = 1;
  info.at.row_stride = problem.batch;
  return info;
}

}  // namespace

void report_failure(const Schedule& schedule, Dtype dtype, const ReportFailure& job) {
  schedule.launch(job, dtype, {divide_up(job.order, ReportFailure::strip), ReportFailure::strip});
}

std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning) {
  blocked::Scratch scratch;
  take_leaf_info(scratch, problem);
  if (!strips::suits_cholesky(tuning, problem.dtype, problem.rows)) return scratch.bytes();
  return scratch.bytes() + strips::mail_bytes(problem.dtype, problem.rows, problem.rows);
}

Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning) {
  const DeviceProperties properties = device_properties(device);
  const int n = static_cast<int>(problem.rows);
  const bool by_strips =
      properties.fp64_tensor_cores && strips::suits_cholesky(tuning, problem.dtype, n);
  const bool fused = properties.warp_width > 1 && problem.batch * n <= tuning.fused_rows;
  const auto steps = [=](const Schedule& schedule, const Buffers& buffers,
                         blocked::Scratch scratch) {
    const Task task = Task::bind(problem, buffers);
    const Matrices a = blocked::matrices_of(task.a, problem.dtype, n, n);
    const Matrices l = blocked::matrices_of(task.factor, problem.dtype, n, n);
    const Matrices infos = take_leaf_info(scratch, problem);
    auto* const leaf_info = static_cast<std::int32_t*>(infos.at.data);
    if (!by_strips) copy(schedule, a, l, blocked::Keep::hermitian);
    const Leaves leaves =
        by_strips ? factor_by_strips(schedule, a, l, infos, scratch)
                  : (fused ? factor_by_panels : factor_by_leaves)(schedule, l, leaf_info);
    report_failure(schedule, problem.dtype,
                   {task, n, leaf_info, schedule.batch, leaves.order, leaves.count, buffers.info});
  };
  const char* const by_launches = fused ? "Cholesky by panels" : "Cholesky";
  return plan_of(problem, device, tuning, by_strips ? "Cholesky by strips" : by_launches,
                 blocked_workspace(problem, tuning), steps);
}

}  // namespace shoal::cholesky
