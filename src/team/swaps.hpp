// Follows one index through a sequence of interchanges, such as LU's pivots (laswp).
#pragma once

#include "team/loops.hpp"

namespace shoal {

/// pivot + change, to go between 0-based and 1-based pivots. It wraps around, since a caller's
/// pivot may be any number.
SHOAL_DEVICE int renumbered(int pivot, int change) {
  return static_cast<int>(static_cast<unsigned>(pivot) + static_cast<unsigned>(change));
}

/// Where an entry at `place` is after the places `one` and `other` have been swapped.
SHOAL_DEVICE int after_swap(int place, int one, int other) {
  return place == one || place == other ? place ^ one ^ other : place;
}

/// The original index of the entry that is at `place` after each k < `count` was swapped with
/// `partner(k)`, in order. That is more work than swapping, but needs no sync and no store.
template <concepts::Team Team, int Depth = shallow_depth<Team>, class Partner>
SHOAL_DEVICE int place_before_swaps(int place, int count, const Partner& partner) {
  pipelined<Team, Depth>(
      0, count, 1, [&](int done) { return partner(count - 1 - done); },
      [&](int done, int other) { place = after_swap(place, count - 1 - done, other); });
  return place;
}

}  // namespace shoal
