// A team is the lanes that work on one matrix. This is the team of one, and the model for the
// others in platform/gpu/teams.hpp. A team's lanes all make the same calls in the same order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "platform/compiler.hpp"
#include "platform/launch.hpp"

namespace shoal {

struct LaneTeam {
  static constexpr TeamKind kind = TeamKind::lane;

  static SHOAL_DEVICE int rank() { return 0; }
  static SHOAL_DEVICE int size() { return 1; }

  /// What any lane wrote before, every lane may read after; and the same for reading, then writing.
  static SHOAL_DEVICE void sync() {}

  /// Combines one integer, float or double from each lane, and gives every lane the same bits.
  /// It does not order memory.
  template <class V, class Combine>
  static SHOAL_DEVICE V reduce(V value, Combine /*combine*/) {
    return value;
  }
};

/// One lane with a matrix of order N in its registers, which can only be indexed by constants.
/// The loops of linalg/blocks/loops.hpp unroll for it.
template <int N>
struct RegisterTeam : LaneTeam {};

/// N for a RegisterTeam, else 0.
template <class Team>
inline constexpr int fixed_order = 0;
template <int N>
inline constexpr int fixed_order<RegisterTeam<N>> = N;

/// One lane of a team, working alone.
template <class Team>
using Solo = std::conditional_t<Team::kind == TeamKind::lane, Team, LaneTeam>;

/// The lanes of a team that can reduce without a barrier: the caller's warp of a block, or else
/// all.
template <class Team>
SHOAL_DEVICE auto nearby(const Team& team) {
  if constexpr (Team::kind == TeamKind::block) {
    return team.warp();
  } else {
    return team;
  }
}

/// The small teams of one warp, with consecutive matrices. Together they can move these to and
/// from device memory in whole sectors, which no team can do alone.
template <class Lanes>
struct Crew {
  Lanes lanes;
  std::int64_t first;  ///< the first team's item
  int count;           ///< teams that have an item
  int capacity;        ///< all teams
  int own;             ///< the caller's team
  std::byte* on_chip;  ///< the memory of all teams, to share out as the kernel likes
};

template <class Team, class V>
SHOAL_DEVICE V team_sum(const Team& team, V value) {
  return team.reduce(value, [](V a, V b) { return a + b; });
}

template <class Team, class V>
SHOAL_DEVICE V team_max(const Team& team, V value) {
  return team.reduce(value, [](V a, V b) { return larger(a, b); });
}

template <class Team>
SHOAL_DEVICE unsigned team_or(const Team& team, unsigned bits) {
  return team.reduce(bits, [](unsigned a, unsigned b) { return a | b; });
}

template <class Team>
SHOAL_DEVICE bool team_any(const Team& team, bool condition) {
  return team_max(team, static_cast<int>(condition)) != 0;
}

}  // namespace shoal
