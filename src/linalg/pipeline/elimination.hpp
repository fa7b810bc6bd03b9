// The steps of LU with partial pivoting (getf2) on a chunk. No row moves: each only knows its
// *place*, the row that the swaps so far would have taken it to.
#pragma once

#include <climits>

#include "linalg/direct/candidate.hpp"
#include "linalg/pipeline/chunk.hpp"
#include "platform/warp.hpp"
#include "team/divisor.hpp"

namespace shoal::pipeline {

template <class T, int Rows, concepts::Team Team>
class Elimination {
 public:
  using Step = std::int32_t;
  using Row = typename Chunk<T, Rows>::Row;
  using Column = Line<T, Rows>;
  /// The steps that a block waits for together. Each takes less time than a load.
  static constexpr int group = sizeof(Column) <= 32 ? 2 : 1;

  Chunk<T, Rows> chunk;

  SHOAL_DEVICE Elimination(const Team& team, int rows, std::byte* on_chip)
      : team_(team), offers_(reinterpret_cast<Offer*>(on_chip)) {
    unrolled<Rows>([&](int r) {
      const int i = team.rank() * Rows + r;
      places_.at[r] = i < rows ? i : no_place;
    });
  }

  /// Applies step k, which an earlier chunk has made.
  SHOAL_DEVICE void apply(int k, int pivot, Column column) {
    Row& top = offers_for(k)->row;
    share_row(pivot, top);
    swap_places(k, pivot);
    team_.sync();
    const Row row = top;
    unrolled<Rows>([&](int r) { column.at[r] = -column.at[r]; });
    chunk.template add_product<false>(column, row, [&](int r) { return places_.at[r] > k; });
  }

  /// Makes step k from the first column. Calls `post(pivot, column)` as soon as that is finished.
  template <class Post>
  SHOAL_DEVICE void make(int k, const Post& post) {
    const auto warp = team_.warp();
    Best best{0, INT_MAX};
    unrolled<Rows>([&](int r) {
      Best own{0, places_.at[r]};
      own.offer(abs1(chunk.rows[r].at[0]), own.index);
      const bool wins = own.bits > best.bits || (own.bits == best.bits && own.index < best.index);
      if (own.index >= k && wins) best = own;
    });
    best = best.template best_of_warp<gpu::LockstepTeam>();
    Offer* const offers = offers_for(k);
    Offer& mine = offers[team_.rank() / warp.size()];
    share_row(best.index, mine.row);
    if (warp.rank() == 0) mine.best = best;
    team_.sync();

    const Best offered =
        warp.rank() < team_.size() / warp.size() ? offers[warp.rank()].best : Best{0, INT_MAX};
    const int pivot = offered.template best_of_warp<gpu::LockstepTeam>().index;
    const Row row = offers[first_vote(warp.votes(offered.index == pivot))].row;
    swap_places(k, pivot);
    // There are only zeros under a zero pivot.
    const Divisor<T> divisor(row.at[0] == T{0} ? T{1} : row.at[0]);
    Column column;
    unrolled<Rows>([&](int r) {
      const T entry = chunk.rows[r].at[0];
      column.at[r] = places_.at[r] > k ? divisor.multiplier(entry) : entry;
    });
    post(pivot, column);
    // A zero multiplier moves a finished row along for less than a test would.
    unrolled<Rows>([&](int r) { column.at[r] = places_.at[r] > k ? -column.at[r] : T{0}; });
    chunk.template add_product<true>(column, row, [](int) { return true; });
  }

  [[nodiscard]] SHOAL_DEVICE Line<std::int32_t, Rows>& places() { return places_; }

 private:
  using Best = direct::Candidate<Real<T>>;
  /// Of the padding. It is not -1, whose bits a letter cannot hold.
  static constexpr int no_place = -2;

  /// A warp's best row.
  struct Offer {
    Row row;
    Best best;
  };
  static_assert(2 * sizeof(Offer) * max_warps <= offers_bytes(sizeof(T)));

  [[nodiscard]] SHOAL_DEVICE Offer* offers_for(int k) const {
    return offers_ + (k % 2 == 0 ? 0 : max_warps);
  }

  SHOAL_DEVICE void share_row(int place, Row& to) const {
    unrolled<Rows>([&](int r) {
      if (places_.at[r] == place) to = chunk.rows[r];
    });
  }

  SHOAL_DEVICE void swap_places(int k, int pivot) {
    for (std::int32_t& place : places_.at) {
      const int unless_pivot = place == k ? pivot : place;
      place = place == pivot ? k : unless_pivot;
    }
  }

  const Team& team_;
  Offer* offers_;  // for each warp, and for even and odd steps
  Line<std::int32_t, Rows> places_ = {};
};

}  // namespace shoal::pipeline
