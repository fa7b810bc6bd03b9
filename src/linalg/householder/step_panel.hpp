// Householder QR (geqr2) of one step of a strip, with one barrier for each column.
#pragma once

#include "linalg/strips/block.hpp"
#include "team/reflector.hpp"
#include "team/totals.hpp"

namespace shoal::householder {

/// A lane has its couple of each tile, and so a part of one column. Its products with the current
/// column x update the later columns, and give V^H V for the earlier ones.
template <class T, concepts::Team Team>
class StepPanel {
 public:
  using Block = strips::Block<T, Team>;

  SHOAL_DEVICE StepPanel(const Block& block, int step)
      : block_(block),
        stage_(block.stages[step]),
        shared_(*reinterpret_cast<Shared*>(block.spare())),
        step_(step),
        lane_(block.strip.lane),
        below_(block.strip.tiles_from(step + 1)),
        diagonal_(first_vote(Warp::votes(block.strip.tile(lane_) == step) | 1U << tiles)) {}

  /// Leaves V in the stage from the diagonal tile on, and stores that tile as geqrf packs it. The
  /// first warp stores tau, and puts it on the weights' diagonal, with V^H V above.
  SHOAL_DEVICE void factor() {
    unrolled<tiles>([&](int t) {
      const Couple couple = stage_[t].couple_of(lane_);
      unrolled<2>([&](int e) { own_[2 * t + e] = (below_ >> t & 1) != 0 ? couple.at[e] : T{0}; });
    });
    const Couple top = stage_[diagonal_].couple_of(lane_);
    unrolled<2>([&](int e) { own_[tail + e] = has_diagonal() ? top.at[e] : T{0}; });
    for_lanes(block_.team, 0, side * strips::max_warps, [&](int place) {
      if ((place & (strips::max_warps - 1)) < block_.job.warps) return;
      for (auto& turn : shared_.turns)
        turn.shares[place >> 4][place & (strips::max_warps - 1)] = T{0};
    });
    for_steps(block_.team, 0, side, [&](int k) { reflect(k); });

    unrolled<tiles>([&](int t) {
      if ((below_ >> t & 1) != 0) stage_[t].couple_of(lane_) = {{own_[2 * t], own_[2 * t + 1]}};
    });
    const strips::Job& job = block_.job;
    const int j = step_ * side + column();
    if (block_.warp == 0 && row(0) == 0 && j < job.scalars.rows)
      job.scalars.view<T>(block_.item)(j, 0) = tau_;
    if (!has_diagonal()) return;
    unrolled<2>([&](int e) {
      const int i = step_ * side + row(e);
      if (i < job.to.rows && j < block_.strip.end)
        job.to.view<T>(block_.item)(i, j) = own_[tail + e];
      stage_[diagonal_](row(e), column()) = i > j ? own_[tail + e] : T{static_cast<R>(i == j)};
    });
  }

 private:
  using R = Real<T>;
  using Couple = strips::Couple<T>;
  static constexpr int side = strips::side;
  static constexpr int tiles = Block::tiles;
  static constexpr int tail = 2 * tiles;  // a lane's entries below the diagonal tile
  static constexpr int count = tail + 2;

  struct alignas(16) Four {
    T at[4];
  };

  struct Shared {
    struct {
      T shares[side][strips::max_warps];  ///< zero for the warps that the block lacks
      T heads[side];
    } turns[2];
    /// Only the block's warps have theirs.
    Packet<T> columns[strips::max_warps][tail / packet_size<T>][4];
  };

  /// Over the rows below x's diagonal entry, and in that row.
  struct Sums {
    T own;  ///< x^H times the lane's column
    R square;
    T head;
    T alpha;
  };

  [[nodiscard]] SHOAL_DEVICE int column() const { return lane_ >> 2; }
  [[nodiscard]] SHOAL_DEVICE int row(int e) const { return 2 * (lane_ & 3) + e; }
  [[nodiscard]] SHOAL_DEVICE bool has_diagonal() const { return diagonal_ < tiles; }

  SHOAL_DEVICE void reflect(int k) {
    T x[count];
    share_column(k, x);
    Sums sums = products(k, x);
    const bool is_own = column() == k;
    if (is_own) unrolled<tail>([&](int u) { own_[u] = T{0}; });
    const R size = abs1(sums.own);
    const R square = sums.square + abs_squared(sums.alpha);
    // With a short x, a product could underflow where that with v would not.
    const bool in_range = size <= Limits<R>::largest &&
                          (size >= Limits<R>::underflow_floor || sums.square >= 1) &&
                          is_safe_square(sums.square) && is_safe_square(4 * square);
    R beta = -std::copysign(sqrt_of_normal(square), real(sums.alpha));
    const T pivot = sums.alpha - T{beta};
    T tau = pivot * -reciprocal_of_normal(beta);
    T over_pivot = reciprocal_of(pivot);
    if (any_in_warp(!in_range)) [[unlikely]] {
      const FoundReflector<T> found = find_with_scaling(x, sums.alpha);
      for (T& entry : x) entry = found.entry(entry);
      sums.own = products(k, x).own;
      tau = found.tau;
      beta = found.beta;
      over_pivot = T{1};
    }

    const T weight = multiply_add(conj(over_pivot), sums.own, sums.head);
    const T unless_own = column() > k ? -(conj(tau) * weight) : T{0};
    const T factor = is_own ? T{1} : unless_own;
    unrolled<tail>([&](int u) { own_[u] = multiply_add(x[u] * over_pivot, factor, own_[u]); });
    unrolled<2>([&](int e) {
      const T v = row(e) == k ? T{1} : x[tail + e] * over_pivot;
      const T packed = row(e) == k ? T{beta} : v;
      const T changed = is_own ? packed : multiply_add(v, factor, own_[tail + e]);
      own_[tail + e] = row(e) >= k && has_diagonal() ? changed : own_[tail + e];
    });
    if (is_own) tau_ = tau;
    if (block_.warp == 0 && row(0) == 0)
      block_.weights(0)[column()][k] = converted<Wide<T>>(is_own ? tau : conj(weight));
  }

  static SHOAL_DEVICE T reciprocal_of(T x) {
    if constexpr (is_complex_v<T>) {
      return conj(x) * reciprocal_of_normal(abs_squared(x));
    } else {
      return reciprocal_of_normal(x);
    }
  }

  /// Gives each lane its rows of column k, with zeros down to the diagonal.
  SHOAL_DEVICE void share_column(int k, T (&x)[count]) const {
    constexpr int some = packet_size<T>;
    const Warp warp;
    auto& shared = shared_.columns[block_.warp];
    if (column() == k) {
      unrolled<tail / some>([&](int p) {
        shared[p][lane_ & 3] = make_packet<T>([&](int u) { return own_[p * some + u]; });
      });
    }
    unrolled<2>([&](int e) {
      const T entry = exchanged(warp, own_[tail + e], 4 * (column() ^ k));
      x[tail + e] = row(e) > k ? entry : T{0};
    });
    warp.sync();
    unrolled<tail / some>([&](int p) {
      const Packet<T> packet = shared[p][lane_ & 3];
      unrolled<some>([&](int u) { x[p * some + u] = packet.at[u]; });
    });
  }

  /// Syncs. All warps get the same bits.
  SHOAL_DEVICE Sums products(int k, const T (&x)[count]) {
    const Warp warp;
    const auto over_four = [&](auto sum) {
      sum = sum + exchanged(warp, sum, 1);
      return sum + exchanged(warp, sum, 2);
    };
    turn_ = 1 - turn_;
    auto& shares = shared_.turns[turn_].shares;
    auto& heads = shared_.turns[turn_].heads;
    if (has_diagonal() && row(0) == (k & ~1))
      heads[column()] = (k & 1) == 0 ? own_[tail] : own_[tail + 1];
    T chains[3] = {};
    unrolled<count>(
        [&](int u) { chains[u % 3] = multiply_add(conj(x[u]), own_[u], chains[u % 3]); });
    const T share = over_four(chains[0] + chains[1] + chains[2]);
    if (row(0) == 0) shares[column()][block_.warp] = share;
    block_.team.sync();

    const auto total = [&](int j) {
      const Four four = reinterpret_cast<const Four*>(shares[j])[lane_ & 3];
      return over_four((four.at[0] + four.at[1]) + (four.at[2] + four.at[3]));
    };
    return {total(column()), real(total(k)), heads[column()], heads[k]};
  }

  [[nodiscard]] SHOAL_DEVICE FoundReflector<T> find_with_scaling(const T (&x)[count],
                                                                 T alpha) const {
    const auto tail_square = [&](R scale) {
      R sum = 0;
      for (const T& entry : x) sum += abs_squared(entry * scale);
      return team_sum(block_.team, column() == 0 ? sum : 0);
    };
    const auto tail_peak = [&] {
      unsigned peak = 0;
      for (const T& entry : x)
        peak = larger(peak, leading_bits(entry) | static_cast<unsigned>(!(entry == T{0})));
      return with_leading_bits<R>(team_max(block_.team, peak));
    };
    return find_reflector(alpha, tail_square, tail_peak);
  }

  const Block& block_;
  strips::Tile<T>* stage_;
  Shared& shared_;
  int step_;
  int lane_;
  unsigned below_;
  int diagonal_;  // the warp's tile that is on it, if any
  int turn_ = 0;
  T tau_{0};
  T own_[count];
};

}  // namespace shoal::householder
