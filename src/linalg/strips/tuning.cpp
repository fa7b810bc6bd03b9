#include "linalg/strips/tuning.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/strips/plan.hpp"

namespace shoal::strips {
namespace {

using blocked::Matrices;
using blocked::Schedule;

/// Such a block has its processor to itself, so nothing hides its serial parts.
bool is_large_block(const Matrices& a) { return 2 * warps_for(a.dtype, a.rows) > max_warps; }

/// A pipelined panel's steps are shorter, as long as its blocks fit the GPU.
bool is_few(const Schedule& schedule, const Matrices& a, int most) {
  return schedule.tuning.pipelined_panel > 0 && schedule.batch <= most && a.cols <= 2 * a.rows;
}

}  // namespace

bool beats_one_team(const Problem& problem, const DeviceProperties& device, const Orders& orders) {
  const std::int64_t count = std::min(problem.rows, problem.cols);
  if (!serves(device, {}, problem.dtype, problem.rows, count)) return false;
  std::int64_t order = orders.more;
  if (problem.batch <= std::int64_t{4} * device.processors) order = orders.many;
  if (problem.batch <= device.processors) order = orders.full;
  if (problem.batch <= device.processors / 2) order = orders.few;
  return problem.rows * problem.cols * count >= order * order * order;
}

bool suits_cholesky(const blocked::Tuning& tuning, Dtype dtype, std::int64_t order) {
  const int most = (dtype == Dtype::float32 ? 2 : 1) * tuning.strip_rows;
  return order >= tuning.strip_columns && order <= most;
}

// Strips update even the rows that have been pivots, which a large batch pays for.
bool suits_lu(const Schedule& schedule, const Matrices& a) {
  const bool is_crowded = is_large_block(a) && a.dtype != Dtype::float32 && schedule.batch > 96;
  const int real_few = is_single_precision(a.dtype) ? 4 : 2;
  return serves(schedule.properties, schedule.tuning, a.dtype, a.rows, a.cols) &&
         !is_few(schedule, a, is_complex(a.dtype) ? 8 : real_few) && !is_crowded;
}

bool suits_qr(const Schedule& schedule, const Matrices& a) {
  const bool pipelines = is_complex(a.dtype) && is_large_block(a) &&
                         is_few(schedule, a, is_single_precision(a.dtype) ? 2 : 8);
  return serves(schedule.properties, schedule.tuning, a.dtype, a.rows, a.cols) && !pipelines;
}

int cholesky_strips_at_once(Dtype dtype, int order) {
  return 3 + static_cast<int>(order * size_of(dtype) / 1024);
}

}  // namespace shoal::strips
