// The steps of Householder QR (geqr2) on a chunk, with one barrier each.
#pragma once

#include "linalg/pipeline/chunk.hpp"
#include "team/reflector.hpp"
#include "team/totals.hpp"

namespace shoal::pipeline {

template <class T, int Rows, concepts::Team Team>
class Reflection {
 public:
  using Step = T;
  using Row = typename Chunk<T, Rows>::Row;
  using Column = Line<T, Rows>;
  static constexpr int group = 1;

  Chunk<T, Rows> chunk;

  SHOAL_DEVICE Reflection(const Team& team, int /*rows*/, std::byte* on_chip)
      : team_(team), shared_(*reinterpret_cast<Shared*>(on_chip)), top_(team.rank() * Rows) {}

  /// Applies the adjoint of reflector k, whose vector is below the diagonal of `packed`.
  SHOAL_DEVICE void apply(int k, T tau, const Column& packed) {
    if (tau == T{0}) return;
    Column v;
    unrolled<Rows>(
        [&](int r) { v.at[r] = top_ + r > k ? packed.at[r] : T{static_cast<R>(top_ + r == k)}; });
    const Sums& sums = begin_products(k, v);
    team_.sync();
    Row row = end_products(sums, [](int, T part) { return part; });
    for (T& entry : row.at) entry = -(conj(tau) * entry);
    if (is_live(k)) chunk.template add_product<false>(v, row, [&](int r) { return top_ + r >= k; });
  }

  /// Makes reflector k from the first column. Calls `post(tau, column)` as soon as that is packed.
  template <class Post>
  SHOAL_DEVICE void make(int k, const Post& post) {
    const auto warp = team_.warp();
    // Each warp scales its own part of the column, so that no product is out of range.
    Column x;
    unsigned peak = 0;
    unrolled<Rows>([&](int r) {
      x.at[r] = top_ + r > k ? chunk.rows[r].at[0] : T{0};
      peak = larger(peak, leading_bits(x.at[r]) | static_cast<unsigned>(!(x.at[r] == T{0})));
    });
    peak = gpu::LockstepTeam::warp_max(peak);
    for (T& entry : x.at) entry = entry * power_of_two<R>(-exponent_for(peak));
    Sums& sums = begin_products(k, x, true);
    if (warp.rank() == 0) sums.peaks[own_warp()] = peak;
    unrolled<Rows>([&](int r) {
      if (top_ + r == k) sums.head = chunk.rows[r];
    });
    team_.sync();

    peak = gpu::LockstepTeam::warp_max(warp.rank() < warps() ? sums.peaks[warp.rank()] : 0);
    const int exponent = exponent_for(peak);
    const Row head = sums.head;
    Row row = end_products(sums, [&](int from, T part) {
      const R factor = power_of_two<R>(exponent_for(sums.peaks[from]) - exponent);
      return part * (warp.rank() % width == 0 ? factor * factor : factor);
    });
    const R unscale = power_of_two<R>(exponent);
    const FoundReflector<T> found = find_reflector(
        head.at[0],
        [&](R scale) { return real(row.at[0]) * (scale * unscale) * (scale * unscale); },
        [&] { return with_leading_bits<R>(peak); });

    Column column;
    unrolled<Rows>([&](int r) {
      const T entry = chunk.rows[r].at[0];
      x.at[r] = top_ + r > k ? found.entry(entry) : T{1};
      const T unless_head = top_ + r > k ? x.at[r] : entry;
      column.at[r] = top_ + r == k ? T{found.beta} : unless_head;
    });
    post(found.tau, column);
    if (exponent == exponent_for(0)) [[unlikely]] {
      // No one factor brings a subnormal column near 1, so its products are made again with v.
      chunk.template add_product<true>(x, row, [](int) { return false; });
      apply(k, found.tau, column);
      return;
    }
    const T weight = conj(found.over_pivot) * (found.scale * unscale);
    unrolled<width>([&](int v) {
      row.at[v] = -(conj(found.tau) * multiply_add(weight, row.at[v], head.at[v]));
    });
    const bool reflects = !(found.tau == T{0});
    chunk.template add_product<true>(x, row, [&](int r) { return reflects && top_ + r >= k; });
  }

 private:
  using R = Real<T>;
  static constexpr int width = Chunk<T, Rows>::width;

  struct Sums {
    Row parts[max_warps];
    Row head;
    unsigned peaks[max_warps];
  };
  struct Shared {
    Sums turns[2];
    Row totals[max_warps];
  };
  static_assert(sizeof(Shared) <= on_chip_bytes);

  /// Dividing by 2 to this power leaves the column with a norm of at most about 1.
  static SHOAL_DEVICE int exponent_for(unsigned peak) {
    return smaller(exponent_of(with_leading_bits<R>(peak)) + 7, +safe_exponent<R>);
  }

  [[nodiscard]] SHOAL_DEVICE int warps() const { return team_.size() / team_.warp().size(); }
  [[nodiscard]] SHOAL_DEVICE int own_warp() const { return team_.rank() / team_.warp().size(); }

  /// Whether the warp has a row from k on.
  [[nodiscard]] SHOAL_DEVICE bool is_live(int k) const {
    return (own_warp() + 1) * team_.warp().size() * Rows > k;
  }

  /// Shares the warp's part of x^H times each column, from row k on. With `squares`, the first is
  /// x^H x.
  SHOAL_DEVICE Sums& begin_products(int k, const Column& x, bool squares = false) {
    const auto warp = team_.warp();
    T total{0};
    if (is_live(k)) {
      T sums[width] = {};
      unrolled<Rows * width>([&](int both) {
        const int r = both / width;
        const int v = both % width;
        const T entry = squares && v == 0 ? x.at[r] : chunk.rows[r].at[v];
        if (top_ + r >= k) sums[v] = multiply_add(conj(x.at[r]), entry, sums[v]);
      });
      total = totals(warp, sums);
    }
    turn_ = 1 - turn_;
    Sums& shared = shared_.turns[turn_];
    if (warp.rank() < width) shared.parts[own_warp()].at[warp.rank()] = total;
    return shared;
  }

  /// After a barrier: gives every lane the sums of `weigh(warp, part)`.
  template <class Weigh>
  SHOAL_DEVICE Row end_products(const Sums& sums, const Weigh& weigh) const {
    const auto warp = team_.warp();
    T total{0};
    unrolled<max_warps * width / 32>([&](int turn) {
      const int from = (turn * warp.size() + warp.rank()) / width;
      if (from < warps()) total = total + weigh(from, sums.parts[from].at[warp.rank() % width]);
    });
    total = sum_modulo<width>(warp, total);
    Row& own = shared_.totals[own_warp()];
    if (warp.rank() < width) own.at[warp.rank()] = total;
    warp.sync();
    return own;
  }

  const Team& team_;
  Shared& shared_;
  int top_;  // the lane's first row
  int turn_ = 0;
};

}  // namespace shoal::pipeline
