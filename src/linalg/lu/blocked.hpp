// Recursive LU of a large matrix (Toledo 1997), and the solves with any large triangles.
#pragma once

#include "linalg/large/schedule.hpp"

namespace shoal::lu {

std::size_t blocked_workspace(const Problem& problem, const large::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const large::Tuning& tuning);

/// What follows from a factor's diagonal. Each result may be absent.
struct Summary {
  static constexpr int max_registers = 64;

  large::Matrices a;
  bool unit_diagonal;
  std::int32_t* info;
  Output pivots = {};
  Output det = {};  ///< or its sign, if there is a `log_abs`
  Output log_abs = {};

  template <class T, class Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Launches it, unless it has nothing to write.
void summarize(const large::Schedule& schedule, const Summary& summary);

}  // namespace shoal::lu
