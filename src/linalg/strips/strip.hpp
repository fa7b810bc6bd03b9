// A warp's part of a strip, in double precision in the accumulators of its tensor cores.
//
// They hold its transpose, a tile at a time. In that form it also serves as the left operand of a
// product that sums over its rows, with no exchange between lanes.
//
// A `stage` is the warp's tiles of a step on chip, and `live` has a bit for each that counts.
#pragma once

#include "linalg/strips/tile.hpp"
#include "platform/gpu/lockstep.hpp"
#include "platform/warp.hpp"

namespace shoal::strips {

/// A value that a warp's lanes share. The compiler then knows that, and keeps it and what follows
/// from it out of the lanes' registers.
SHOAL_DEVICE int uniform(int value) {
  return static_cast<int>(gpu::LockstepTeam::warp_max(static_cast<unsigned>(value)));
}

template <class T>
class Strip {
 public:
  static constexpr int tiles = warp_tiles(is_complex_v<T>);
  /// The tiles that are loaded together, and skipped together by a branch.
  static constexpr int group = tiles / 2;

  Fragment<T> own[tiles];
  int left;  ///< the matrix's column that is the strip's first
  int end;   ///< of its columns
  int lane;

  /// The warp has the pairs of tiles `first_pair`, `first_pair + pair_stride` and so on.
  SHOAL_DEVICE Strip(const Job& job, int left, int first_pair, int pair_stride)
      : left(left),
        end(smaller(left + width, job.to.cols)),
        lane(Warp().rank()),
        job_(job),
        first_pair_(first_pair),
        pair_stride_(pair_stride) {}

  /// The matrix's tile that is the warp's tile t.
  [[nodiscard]] SHOAL_DEVICE int tile(int t) const {
    return 2 * (first_pair_ + (t >> 1) * pair_stride_) + (t & 1);
  }

  /// The warp's tiles that are the matrix's from `first` on.
  [[nodiscard]] SHOAL_DEVICE unsigned tiles_from(int first) const {
    return static_cast<unsigned>(
        Warp::votes(tile(lane) >= first && tile(lane) * side < job_.to.rows) & ((1U << tiles) - 1));
  }

  /// Sets the first `Halves` to `pick(i, j, load(i, j))`, by the matrix's indices. `load` has no
  /// branch.
  template <int Halves = 2, class Load, class Pick>
  SHOAL_DEVICE void fill(const Load& load, const Pick& pick) {
    constexpr int count = 2 * Halves;
    const auto row = [&](int k) { return tile(k / count) * side + Fragment<T>::row(lane, k); };
    const auto col = [&](int k) { return left + Fragment<T>::col(lane, k % count); };
    T loaded[count * tiles];
    unrolled<count * tiles>([&](int k) { loaded[k] = load(row(k), col(k)); });
    Warp().sync();  // or the compiler puts each load in the branch that uses it
    unrolled<count * tiles>(
        [&](int k) { own[k / count].set(k % count, pick(row(k), col(k), loaded[k])); });
  }

  /// Stores `couple(t)` of each of the `wanted` tiles, in the 8 columns of `to` from `first` on.
  template <class Of>
  SHOAL_DEVICE void store(const StridedView<T>& to, int first, unsigned wanted,
                          const Of& couple) const {
    const int j = first + Fragment<T>::col(lane, 0);
    const int top = tile(0) * side + Fragment<T>::row(lane, 0);
    const int rows = j < end ? job_.to.rows - top : 0;
    const int gap = pair_stride_ * width;
    Couple<T> couples[tiles];
    unrolled<tiles>([&](int t) { couples[t] = couple(t); });
    T* at = &to(top, j);
    unrolled<tiles>([&](int t) {
      forget(at);
      unrolled<2>([&](int e) {
        if ((wanted >> t & 1) != 0 && t / 2 * gap + t % 2 * side + e < rows)
          at[e * to.row_stride] = couples[t].at[e];
      });
      at += (t % 2 == 0 ? side : gap - side) * to.row_stride;
    });
  }

  /// The lane's couple of a half of tile t.
  [[nodiscard]] SHOAL_DEVICE Couple<T> couple(int t, int half = 0) const {
    return {{converted<T>(own[t][2 * half]), converted<T>(own[t][2 * half + 1])}};
  }

  /// Moves the first 8 columns to the stage, and syncs the warp. The others take their place.
  SHOAL_DEVICE void hand_over(Tile<T>* stage) {
    unrolled<tiles>([&](int t) {
      stage[t].couple_of(lane) = couple(t);
      unrolled<2>([&](int e) {
        own[t].set(e, own[t][e + 2]);
        own[t].set(e + 2, T{0});
      });
    });
    left += side;
    Warp().sync();
  }

  /// Subtracts the stage times the 8x16 matrix whose entry (k, j + 8 half) is `weight(k, j, half)`.
  /// The terms go in the order of a substitution with `multiply_add`, so that in LU a repeated row
  /// cancels exactly.
  template <class Weight>
  SHOAL_DEVICE void subtract(Tile<T>* stage, unsigned live, const Weight& weight) {
    constexpr int parts = Fragment<T>::parts;
    const int line = lane >> 2;
    const int part = lane & (parts - 1);
    // A turn takes four real columns of the stage, of which a complex one is two.
    const auto k_of = [&](int turn) { return (4 * turn + (lane & 3)) / parts; };
    const auto factors_of = [&](int turn, double (&factors)[parts][2]) {
      unrolled<2>([&](int half) {
        const Wide<T> w = weight(k_of(turn), line, half);
        factors[0][half] = part == 0 ? gpu::negated(real(w)) : imag(w);
        if constexpr (parts == 2) factors[1][half] = gpu::negated(part == 0 ? w.im : w.re);
      });
    };
    unrolled<parts>([&](int pair) {
      double factors[2][parts][2];
      unrolled<2>([&](int u) { factors_of(2 * pair + u, factors[u]); });
      for_live_groups(live, 1, [&](int first) {
        Real<T> entries[2][group];
        unrolled<2 * group>([&](int both) {
          const T& entry = stage[first + both % group](line, k_of(2 * pair + both / group));
          entries[both / group][both % group] = reinterpret_cast<const Real<T>*>(&entry)[part];
        });
        unrolled<2 * group>([&](int both) {
          const int t = first + both % group;
          const double (&by)[parts][2] = factors[both / group];
          if ((live >> t & 1) == 0) return;
          unrolled<parts>([&](int p) {
            gpu::multiply_fragments(by[p][0], by[p][1], entries[both / group][both % group],
                                    own[t].part[p]);
          });
        });
      });
    });
  }

  /// The warp's share of V^H C, for the stage V and the strip C.
  [[nodiscard]] SHOAL_DEVICE Fragment<T> products(Tile<T>* stage, unsigned live) const {
    constexpr int chains = 2 / Fragment<T>::parts;  // of sums, which hide each other's latency
    const auto read = [&](double x) { return gpu::copied(x, job_.zero); };
    Fragment<T> sums[chains];
    for_live_groups(live, 1, [&](int first) {
      Couple<T> v[group];
      unrolled<group>([&](int u) { v[u] = stage[first + u].couple_of(lane); });
      unrolled<group>([&](int u) {
        if ((live >> (first + u) & 1) == 0) return;
        unrolled<2>(
            [&](int e) { sums[e % chains].add_products(v[u].at[e], own[first + u], e, read); });
      });
    });
    if constexpr (chains == 2) unrolled<4>([&](int e) { sums[0].set(e, sums[0][e] + sums[1][e]); });
    return sums[0];
  }

  /// Calls `body(first)` for each group that has any of its `bits` for each tile set.
  template <class Mask, class Body>
  static SHOAL_DEVICE void for_live_groups(Mask live, int bits, const Body& body) {
    unrolled<tiles / group>([&](int index) {
      if ((live >> index * group * bits & ((1U << group * bits) - 1)) != 0) body(index * group);
    });
  }

 private:
  const Job& job_;
  int first_pair_;
  int pair_stride_;
};

}  // namespace shoal::strips
