// Right-looking LU with partial pivoting (getf2) of a square matrix whose rows are whole in the
// registers of a warp's lanes. Rows stay in their slots, and only their places are swapped.
#pragma once

#include "linalg/direct/candidate.hpp"
#include "linalg/direct/tiles.hpp"
#include "platform/warp.hpp"
#include "team/divisor.hpp"
#include "team/register_tile.hpp"

namespace shoal::lu {

/// The last tile of a row is the last of its slots, so a smaller matrix skips the first steps.
template <RegisterTile Shape, concepts::Team Team, class View>
class WholeRows {
 public:
  SHOAL_DEVICE WholeRows(const Team& team, const View& a, int n, int* pivots)
      : team_(team), a_(a), n_(n), skipped_(tiles - View::tiles_in(n)), pivots_(pivots) {}

  /// As `factor`.
  SHOAL_DEVICE void factor() {
    unrolled<height>([&](int r) {
      const int i = team_.rank() + r * lanes;
      places_[r] = i < n_ ? i : -1;
      const Tile* const row = line(smaller(i, n_ - 1));
      unrolled<tiles>([&](int t) { at_[r][t] = row[larger(t, skipped_)]; });
    });
    Warp().sync();
    direct::for_constants<tiles>([&](auto t) {
      if (t < skipped_) return;
      unrolled<width>([&](int u) {
        const int k = (t - skipped_) * width + u;
        if (t + 1 < tiles || k < n_) eliminate(k, t, u);
      });
    });
    Warp().sync();
    unrolled<height>([&](int r) {
      Tile* const row = line(places_[r]);
      unrolled<tiles>([&](int t) {
        if (places_[r] >= 0 && t >= skipped_) row[t] = at_[r][t];
      });
    });
  }

 private:
  using T = typename View::Scalar;
  using R = Real<T>;
  using Tile = typename View::Tile;
  static constexpr int width = View::width;
  static constexpr int height = Shape.rows;
  static constexpr int tiles = Shape.cols / width;
  static constexpr int lanes = Shape.ratio();

  /// The leading bits of the pivots that need no scaling: from these on, and so many.
  static constexpr int fraction_bits = Limits<R>::digits - 1 - (8 * sizeof(R) - 32);
  static constexpr int plain_exponent = Limits<R>::max_exponent / 2 - 4;
  static constexpr unsigned first_plain = (Limits<R>::max_exponent - plain_exponent)
                                          << fraction_bits;
  static constexpr unsigned plain_count = 2 * plain_exponent << fraction_bits;

  /// Row i, indexed as the slots are.
  [[nodiscard]] SHOAL_DEVICE Tile* line(int i) const { return a_[i] - skipped_; }

  static SHOAL_DEVICE unsigned largest(unsigned value) {
    if (lanes == Warp().size()) return Team::warp_max(value);
    SHOAL_UNROLL(5)
    for (int distance = 1; distance < lanes; distance *= 2)
      value = larger(value, Warp().exchange(value, distance));
    return value;
  }

  /// Column k is entry u of the slots t. The pivot's row reaches the other lanes by way of line k.
  SHOAL_DEVICE void eliminate(int k, int t, int u) {
    // The leading bits nearly always decide, and by them a NaN wins.
    unsigned keys[height];
    unsigned most = 0;
    unrolled<height>([&](int r) {
      keys[r] = places_[r] >= k ? leading_bits(abs1(at_[r][t][u])) : 0;
      most = larger(most, keys[r]);
    });
    most = largest(most);
    const bool is_plain = most - first_plain < plain_count;
    bool is_pivot[height];
    int offers = 0;
    unrolled<height>([&](int r) {
      is_pivot[r] = keys[r] == most;
      offers += count_votes(Warp::votes(is_pivot[r] || !is_plain));
    });
    const bool is_rare = offers > Warp().size() / lanes;
    if (is_rare) [[unlikely]]
      search_exactly(k, t, u, is_pivot);

    Tile* const relay = line(k);
    unrolled<height>([&](int r) {
      if (!is_pivot[r]) return;
      pivots_[k] = places_[r];
      unrolled<tiles>([&](int c) {
        if (c >= t) relay[c] = at_[r][c];
      });
    });
    Warp().sync();
    const int chosen = pivots_[k];
    const Tile first = relay[t];
    T multipliers[height];
    const auto divide = [&](const Divisor<T>& by) {
      unrolled<height>([&](int r) { multipliers[r] = by.multiplier(at_[r][t][u]); });
    };
    divide(Divisor<T>::plain(first[u]));
    // There are only zeros under a zero pivot.
    if (is_rare && !is_plain) [[unlikely]]
      divide(Divisor<T>(first[u] == T{0} ? T{1} : first[u]));
    unrolled<height>([&](int r) {
      if (places_[r] == k) places_[r] = chosen;
      if (is_pivot[r]) places_[r] = k;
      if (places_[r] > k) at_[r][t][u] = multipliers[r];
      if (places_[r] <= k) multipliers[r] = T{0};
      unrolled<width>([&](int v) {
        if (v > u) at_[r][t][v] = multiply_add(-multipliers[r], first[v], at_[r][t][v]);
      });
    });
    unrolled<tiles>([&](int c) {
      if (c <= t) return;
      const Tile top = relay[c];
      unrolled<height>([&](int r) { at_[r][c] = at_[r][c].plus(-multipliers[r], top); });
    });
  }

  /// Of the rows whose entry is largest, the one in the first place.
  SHOAL_DEVICE void search_exactly(int k, int t, int u, bool (&is_pivot)[height]) const {
    direct::Candidate<R> best{0, n_};
    unrolled<height>([&](int r) {
      direct::Candidate<R> own{0, places_[r] >= k ? places_[r] : n_};
      if (places_[r] >= k) own.offer(abs1(at_[r][t][u]), places_[r]);
      best = best.or_better(own);
    });
    best = team_.reduce_in_warp(best, 1, [](auto x, auto y) { return x.or_better(y); });
    unrolled<height>([&](int r) { is_pivot[r] = places_[r] == best.index; });
  }

  const Team& team_;
  View a_;
  int n_;
  int skipped_;  ///< slots
  int* pivots_;
  int places_[height];  ///< -1 for a slot with no row
  Tile at_[height][tiles];
};

}  // namespace shoal::lu
