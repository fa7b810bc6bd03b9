// A warp's part of a CSR product. The order of each sum depends on the sparsity pattern alone.
#pragma once

#include "platform/warp.hpp"
#include "sparse/terms.hpp"
#include "team/totals.hpp"

namespace shoal::sparse {

/// The whole warp adds up a long `piece` of a row, and the lanes that `own` the row keep the sum.
template <concepts::Team Team, class Terms>
SHOAL_DEVICE void add_together(const Team& warp, int across_bits, const Terms& terms, Range piece,
                               bool own, typename Terms::Sums& sums) {
  constexpr int width = sizeof(sums) / sizeof(sums.at[0]);
  typename Terms::Sums part = {};
  terms.add(part, piece, warp.rank() >> across_bits, warp.size() >> across_bits);
  SHOAL_UNROLL(6)
  for (int bit = 0; bit < 6; ++bit) {
    if (bit < across_bits || 1 << bit >= warp.size()) continue;
    unrolled<width>(
        [&](int u) { part.at[u] = part.at[u] + exchanged(warp, part.at[u], 1 << bit); });
  }
  if (own) unrolled<width>([&](int u) { sums.at[u] = sums.at[u] + part.at[u]; });
}

/// Calls `emit(row, sums)` for each of the `rows`, on the `across` lanes that lie along a row of x.
/// The `entries` of terms.hpp start at `origin`, and a row has those from `start(row)` on.
///
/// The warp advances through a window of rows and through the entries that `terms` has prepared,
/// and refills whichever runs out first.
template <concepts::Team Team, class Index, class Start, class Terms, class Emit>
SHOAL_DEVICE void multiply_rows(const Team& warp, int across, int rows, const Start& start,
                                Index origin, int entries, Terms terms, const Emit& emit) {
  const int across_bits = highest_bit(across);
  const int along = warp.size() >> across_bits;
  const int place = warp.rank() >> across_bits;
  const auto bounds_of = [&](int row) {
    return row < rows ? Pair<Index>{start(row), start(row + 1)} : Pair<Index>{0, 0};
  };
  const auto within = [&](Index p) {
    return static_cast<int>(clamped<Index>(p, origin, origin + entries) - origin);
  };

  Range ready{0, 0};
  Pair<Index> bounds = bounds_of(place);
  SHOAL_UNROLL(1)
  for (int first = 0; first < rows; first += along) {
    const Pair<Index> own = bounds;
    bounds = bounds_of(first + along + place);
    typename Terms::Sums sums = {};
    SHOAL_UNROLL(1)
    for (bool is_spent = first == 0 && entries > 0;; is_spent = true) {
      if (is_spent) ready = {ready.end, terms.prepare(warp, {ready.end, entries})};
      const int end = within(own.second);
      const Range piece{larger(within(own.first), ready.begin), smaller(end, ready.end)};
      const bool is_long = along > 1 && piece.end - piece.begin > Terms::longest_alone;
      terms.add(sums, {piece.begin, is_long ? piece.begin : piece.end}, 0, 1);
      SHOAL_UNROLL(1)
      for (auto waiting = warp.votes(is_long && (warp.rank() & (across - 1)) == 0); waiting != 0;
           waiting &= waiting - 1) {
        const int distance = first_vote(waiting) ^ warp.rank();
        const Range theirs{warp.exchange(piece.begin, distance),
                           warp.exchange(piece.end, distance)};
        add_together(warp, across_bits, terms, theirs, distance < across, sums);
      }
      if (warp.votes(end > ready.end) == 0) break;
    }
    if (first + place < rows) emit(first + place, sums);
  }
}

}  // namespace shoal::sparse
