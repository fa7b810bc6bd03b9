// More loops and reductions for the lanes that share a line. Every lane of the warp calls them.
#pragma once

#include "linalg/direct/products.hpp"

namespace shoal::direct {

/// Calls `body(i)` for this lane's part of [begin, end), and syncs the group.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_shares(const LineGroup<Team>& group, int begin, int end, const Body& body) {
  SHOAL_UNROLL(1)
  for (int i = begin + group.rank; i < (group.active ? end : 0); i += group.size) body(i);
  group.sync();
}

template <concepts::Team Team, class V>
SHOAL_DEVICE V group_max(const LineGroup<Team>& group, V value) {
  if constexpr (Team::kind == TeamKind::lane) {
    return value;
  } else {
    return group.team.reduce_in_warp(value, group.spacing, [](V x, V y) { return larger(x, y); });
  }
}

template <concepts::Team Team, class T>
SHOAL_DEVICE T group_sum(const LineGroup<Team>& group, T value) {
  return group.sum(Tile<T, 1>{{value}})[0];
}

/// The same lanes, which do nothing unless `condition` holds.
template <concepts::Team Team>
SHOAL_DEVICE LineGroup<Team> only_if(bool condition, LineGroup<Team> group) {
  group.active &= condition;
  return group;
}

}  // namespace shoal::direct
