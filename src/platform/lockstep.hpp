// For kernels whose steps do not depend on the data, so that the teams of a warp never part.
//
//   target::for_each_in_lockstep(kernel, count, shape, queue)
//
// is `for_each_crew` with one compiled kernel for teams of every size: a block is a crew of one. A
// kernel names its `max_registers`, and says whether it is for a `single_lane` only.
#pragma once

#include "platform/target.hpp"

#ifdef SHOAL_TARGET_CPU

namespace shoal::cpu {

template <class Kernel>
void for_each_in_lockstep(const Kernel& kernel, std::int64_t count, const TeamShape& shape,
                          Queue queue) {
  for_each_crew<TeamKind::lane>(kernel, count, shape, queue);
}

template <class V>
void start_copy(V* on_chip, const V* from, bool wanted);  // a CPU loads with plain loops

inline void finish_copies() {}

}  // namespace shoal::cpu

#else
#include "platform/gpu/lockstep.hpp"
#endif

namespace shoal {

/// The team's lanes in the caller's warp if `narrow`, else all of them.
template <class Team>
SHOAL_DEVICE Team within_warp(const Team& team, [[maybe_unused]] bool narrow = true) {
  if constexpr (Team::kind == TeamKind::lane) {
    return team;
  } else {
    return team.within_warp(narrow);
  }
}

/// Whether a team must take a branch, because it or another in its warp has the `condition`.
template <class Team>
SHOAL_DEVICE bool any_team(const Team& /*team*/, bool condition) {
  if constexpr (Team::kind == TeamKind::lane) {
    return condition;
  } else {
    return Team::any_team(condition);
  }
}

}  // namespace shoal
