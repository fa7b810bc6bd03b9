// Cholesky of a large matrix, a block column at a time.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/cholesky/task.hpp"

namespace shoal::cholesky {

std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning);

/// Finds the first block on the diagonal that failed, and then leaves a strip of rows as a failed
/// factor is left.
struct Verdict {
  static constexpr int max_registers = 48;
  static constexpr int strip = 128;

  Task task;
  int order;
  const std::int32_t* leaf_info;  ///< the whole batch's for one leaf, then for the next
  std::int64_t batch;
  int leaf;
  int leaves;
  std::int32_t* info;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

void launch_verdict(const blocked::Schedule& schedule, Dtype dtype, const Verdict& verdict);

}  // namespace shoal::cholesky
