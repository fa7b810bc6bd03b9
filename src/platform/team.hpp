// A *team* is the lanes that work on one matrix. Algorithms are written over any team, and know
// nothing of launches. The GPU's teams are in platform/gpu; the team of one lane is here.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/compiler.hpp"

namespace shoal {

enum class TeamKind : std::uint8_t {
  lane,   ///< one lane, or one CPU thread
  group,  ///< a power of two of lanes, at most a warp
  block,  ///< whole warps
};

namespace concepts {

/// All lanes of a team make the same calls in the same order.
///
/// - `rank()` is the caller's place, from 0 to `size()` - 1.
/// - After `sync()`, every lane may read what any lane wrote before it, and overwrite what any
/// read.
/// - `reduce(value, combine)` combines one integer, float or double from each lane, and gives every
///   lane the same bits. It does not order memory.
template <class T>
concept Team = requires(const T& team, int (*combine)(int, int)) {
  { T::kind } -> std::same_as<const TeamKind&>;
  { team.rank() } -> std::same_as<int>;
  { team.size() } -> std::same_as<int>;
  team.sync();
  { team.reduce(0, combine) } -> std::same_as<int>;
};

}  // namespace concepts

struct LaneTeam {
  static constexpr TeamKind kind = TeamKind::lane;

  static SHOAL_DEVICE int rank() { return 0; }
  static SHOAL_DEVICE int size() { return 1; }

  static SHOAL_DEVICE void sync() {}

  template <class V, class Combine>
  static SHOAL_DEVICE V reduce(V value, Combine /*combine*/) {
    return value;
  }
};

/// One lane with a matrix of order N in its registers, which can only be indexed by constants.
/// The loops of team/loops.hpp unroll for it.
template <int N>
struct RegisterTeam : LaneTeam {};

/// N for a RegisterTeam, else 0.
template <class Team>
inline constexpr int fixed_order = 0;
template <int N>
inline constexpr int fixed_order<RegisterTeam<N>> = N;

/// One lane of a team, working alone.
template <concepts::Team Team>
using Solo = std::conditional_t<Team::kind == TeamKind::lane, Team, LaneTeam>;

/// The lanes of a team that can reduce without a barrier: the caller's warp of a block, or else
/// all.
template <concepts::Team Team>
SHOAL_DEVICE auto nearby(const Team& team) {
  if constexpr (Team::kind == TeamKind::block) {
    return team.warp();
  } else {
    return team;
  }
}

/// The small teams of one warp, with consecutive matrices. Together they can load and store these
/// with coalesced accesses, which no team can do alone.
template <concepts::Team Lanes>
struct Crew {
  Lanes lanes;
  std::int64_t first;  ///< the first team's item
  int count;           ///< teams that have an item
  int capacity;        ///< all teams
  int own;             ///< the caller's team
  std::byte* on_chip;  ///< the memory of all teams, to share out as the kernel likes
};

/// This and the three reductions below give every lane the result, and do not order memory.
template <concepts::Team Team, class V>
SHOAL_DEVICE V team_sum(const Team& team, V value) {
  return team.reduce(value, [](V a, V b) { return a + b; });
}

template <concepts::Team Team, class V>
SHOAL_DEVICE V team_max(const Team& team, V value) {
  return team.reduce(value, [](V a, V b) { return larger(a, b); });
}

template <concepts::Team Team>
SHOAL_DEVICE unsigned team_or(const Team& team, unsigned bits) {
  return team.reduce(bits, [](unsigned a, unsigned b) { return a | b; });
}

template <concepts::Team Team>
SHOAL_DEVICE bool team_any(const Team& team, bool condition) {
  return team_max(team, static_cast<int>(condition)) != 0;
}

/// For lockstep teams: the team's lanes in the caller's warp if `narrow`, else all of them.
template <concepts::Team Team>
SHOAL_DEVICE Team within_warp(const Team& team, [[maybe_unused]] bool narrow = true) {
  if constexpr (Team::kind == TeamKind::lane) {
    return team;
  } else {
    return team.within_warp(narrow);
  }
}

/// For lockstep teams: whether a team must take a branch, because it or another in its warp has the
/// `condition`. A branch on this cannot diverge, so the compiler need not test for that at every
/// later sync and shuffle.
template <concepts::Team Team>
SHOAL_DEVICE bool any_team(const Team& /*team*/, bool condition) {
  if constexpr (Team::kind == TeamKind::lane) {
    return condition;
  } else {
    return Team::any_team(condition);
  }
}

}  // namespace shoal
