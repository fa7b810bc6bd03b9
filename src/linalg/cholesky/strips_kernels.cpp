// Cholesky by strips.
#include "linalg/cholesky/strips_job.hpp"
#include "linalg/strips/kernel.hpp"

#ifndef SHOAL_TARGET_CPU
#include "linalg/cholesky/pivot.hpp"
#include "linalg/strips/stages.hpp"
#include "team/totals.hpp"
#endif

namespace shoal::cholesky {

template <class T>
class StripInBand;

#ifndef SHOAL_TARGET_CPU
/// A warp's extra tiles are a step's rows that cross the strip's diagonal block.
template <class T>
class StripInBand {
 public:
  template <concepts::Team Team>
  static SHOAL_DEVICE void run(const Team& team, const strips::Job& job, int /*index*/,
                               std::byte* on_chip) {
    auto [item, index] = strips::Turn::take(team, job);
    // The strips whose diagonal blocks are in one band have a block for each band from that on.
    int top = 0;
    SHOAL_UNROLL(1)
    for (; index >= pairs * (job.warps - top); ++top) index -= pairs * (job.warps - top);
    const int bands = job.warps - top;
    StripInBand(job, item, top * pairs + index / bands, top + index % bands, on_chip).factor();
  }

 private:
  using R = Real<T>;
  using Tile = strips::Tile<T>;
  using Stages = strips::Stages<T, 2>;
  static constexpr int side = strips::side;
  static constexpr int tiles = Stages::tiles;
  static constexpr int pairs = tiles / 2;
  static constexpr int rows = tiles * side / strips::warp_lanes;  // that a lane factors
  using Columns = T[side][rows];

  SHOAL_DEVICE StripInBand(const strips::Job& job, int item, int strip, int band,
                           std::byte* on_chip)
      : job_(job),
        item_(item),
        band_(band),
        own_(2 * strip),
        strip_(job, strip * strips::width, band * pairs, 1),
        stages_(job, item, band, *reinterpret_cast<typename Stages::Memory*>(on_chip)) {}

  [[nodiscard]] SHOAL_DEVICE bool has_diagonal() const { return own_ / tiles == band_; }

  SHOAL_DEVICE void factor() {
    const Warp warp;
    Counter* const posted = strips::posted_steps(job_, item_);
    Counter& diagonal_posted = posted[own_ / tiles];
    const unsigned live = strip_.tiles_from(own_);
    const int last = smaller(own_ + 2, job_.steps);
    load();
    stages_.follow(
        own_, posted[band_], diagonal_posted, [&](int step) { stages_.fetch(step, live, 2, own_); },
        [&](int step) { subtract(stages_[step], live, stages_[step] + tiles); });

    if (!has_diagonal()) {
      strips::await(diagonal_posted, diagonal_posted, own_, last);
      unrolled<2>([&](int half) { stages_.fetch(own_ + half, 0, 2, own_); });
    }
    for_steps(warp, own_, last, [&](int step) {
      Tile* const stage = stages_[step];
      Tile* const crossing = stage + (has_diagonal() ? own_ % tiles : tiles);
      strip_.hand_over(stage);
      if (!has_diagonal()) stages_.receive(step, step);
      make(stage, crossing[step - own_], step);
      stages_.post(step, live);
      if (step + 1 < last) subtract(stage, live, crossing + 1, 0);
    });
    warp.sync();
    if (warp.rank() == 0) release(posted[band_], static_cast<Counter>(last));

    const StridedView<T> l = job_.to.view<T>(item_);
    for_steps(warp, own_, last, [&](int step) {
      strip_.store(l, step * side, ~0U,
                   [&](int t) { return stages_[step][t].couple_of(warp.rank()); });
      if (has_diagonal()) return;
      strip_.store({l.data, l.col_stride, l.row_stride}, step * side, ~0U,
                   [](int) { return strips::Couple<T>{{0, 0}}; });
    });
  }

  /// The lower triangle, padded with the identity.
  SHOAL_DEVICE void load() {
    const auto from = job_.from.reader<T>(item_);
    const int n = job_.to.rows;
    strip_.fill([&](int i, int j) { return from(smaller(larger(i, j), n - 1), smaller(j, n - 1)); },
                [&](int i, int j, T entry) {
                  const T given = i >= j && i < n ? entry : T{static_cast<R>(i == j)};
                  return i == j ? T{real(given)} : given;
                });
  }

  /// The strip's halves take their weights from tiles so far `apart`.
  SHOAL_DEVICE void subtract(Tile* stage, unsigned live, Tile* weights, int apart = 1) {
    strip_.subtract(stage, live, [&](int k, int j, int half) {
      return converted<Wide<T>>(conj(weights[half == 0 ? 0 : apart](j, k)));
    });
  }

  /// Makes L of the stage, with whole rows in each lane. The spare column of the `diagonal` tile
  /// has the inverses of its diagonal.
  SHOAL_DEVICE void make(Tile* stage, Tile& diagonal, int step) const {
    const Warp warp;
    Tile& tile = stage[warp.rank() * rows >> 3];
    const int top = warp.rank() * rows & (side - 1);
    Columns x;
    unrolled<side * rows>([&](int k) { x[k / rows][k % rows] = tile(top + k % rows, k / rows); });
    if (has_diagonal()) {
      factor_columns(x, diagonal, step);
    } else {
      unrolled<side>([&](int k) {
        for (T& entry : x[k]) entry = entry * real(diagonal.spare[k]);
        eliminate(x, k, [&](int j) { return diagonal(j, k); });
      });
    }
    unrolled<side * rows>([&](int k) { tile(top + k % rows, k / rows) = x[k / rows][k % rows]; });
    warp.sync();
  }

  /// Updates the columns after k, where `l(j)` is entry (j, k) of the diagonal tile.
  template <class L>
  static SHOAL_DEVICE void eliminate(Columns& x, int k, const L& l) {
    unrolled<side>([&](int j) {
      if (j <= k) return;
      const T weight = -conj(l(j));
      unrolled<rows>([&](int r) { x[j][r] = multiply_add(weight, x[k][r], x[j][r]); });
    });
  }

  /// potf2, with zeros above the diagonal.
  SHOAL_DEVICE void factor_columns(Columns& x, Tile& diagonal, int step) const {
    const Warp warp;
    const int first = step % tiles * side;
    const int top = warp.rank() * rows - first;
    int failed = side;
    unrolled<side>([&](int k) {
      T column[rows];
      unrolled<rows>([&](int r) { column[r] = x[k][r]; });
      const auto entry_in = [&](int i) {
        return exchanged(warp, column[i % rows], warp.rank() ^ (first / rows + i / rows));
      };
      const R pivot = real(entry_in(k));
      const R inverse = inverse_root(pivot);
      for (T& entry : x[k]) entry = entry * inverse;
      eliminate(x, k, [&](int j) { return entry_in(j) * inverse; });
      const T root{root_of(pivot, inverse)};
      unrolled<rows>([&](int r) {
        const T other = top + r > k ? x[k][r] : T{0};
        x[k][r] = top + r == k ? root : other;
      });
      if (warp.rank() == 0) diagonal.spare[k] = T{inverse};
      if (!is_pivot(pivot)) failed = smaller(failed, k);
    });
    if (warp.rank() != 0) return;
    job_.scalars.view<std::int32_t>(item_)(step, 0) =
        failed < smaller(+side, strip_.end - step * side) ? failed + 1 : info_ok;
  }

  const strips::Job& job_;
  int item_;
  int band_;
  int own_;  // the strip's first step, and the first tile of its diagonal block
  strips::Strip<T> strip_;
  Stages stages_;
};
#endif

template <Target Where, class T>
void start(const StripsJob& job, Queue queue) {
  strips::for_blocks<StripInBand<T>>(job, job.blocks, queue);
}

}  // namespace shoal::cholesky

SHOAL_LAUNCH_BY_DTYPE(cholesky::StripsJob);
