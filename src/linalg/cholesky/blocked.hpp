// Blocked Cholesky (potrf) of a large matrix.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/cholesky/task.hpp"

namespace shoal::cholesky {

/// The workspace bytes per matrix of `plan_blocked`.
std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning);

/// Writes `info` from the first diagonal block that failed, and applies `leave_failed_row` to a
/// failed factor. A thread block takes a strip of rows.
struct ReportFailure {
  static constexpr int max_registers = 48;
  static constexpr int strip = 128;

  Task task;
  int order;
  const std::int32_t* leaf_info;  ///< leaves x batch: each leaf's 1-based failed pivot, or 0
  std::int64_t batch;
  int leaf;
  int leaves;
  std::int32_t* info;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

void report_failure(const blocked::Schedule& schedule, Dtype dtype, const ReportFailure& job);

}  // namespace shoal::cholesky
