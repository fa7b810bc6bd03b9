// A warp's share of a product by rows. The order of each sum depends on the pattern alone.
#pragma once

#include "platform/warp.hpp"
#include "sparse/jobs.hpp"
#include "sparse/pattern.hpp"
#include "sparse/values.hpp"

namespace shoal::sparse {

template <class Index>
struct Range {
  Index begin;
  Index end;
};

template <class Index, class S>
struct Entry {
  Index column;
  S value;
};

/// The columns of x and of the result that one lane has.
template <class T, int Width>
class Columns {
 public:
  using Sums = Bundle<Sum<T>, Width>;

  SHOAL_DEVICE Columns(const Matrices& a, const Operands& dense, std::int64_t item, int first)
      : x_(dense.x, item, a.format),
        first_(first),
        count_(smaller(Width, dense.sides - first)),
        bundled_(count_ == Width && x_.template has_bundles<Width>()) {}

  [[nodiscard]] SHOAL_DEVICE bool any() const { return count_ > 0; }

  [[nodiscard]] SHOAL_DEVICE Sums load(std::int64_t row) const {
    if (sizeof(Sums) > sizeof(Real<Sum<T>>) && bundled_) {
      return *reinterpret_cast<const Sums*>(x_.address(row, first_));
    }
    Sums loaded = {};
    unrolled<Width>([&](int u) {
      if (u == 0 || u < count_) loaded.at[u] = x_(row, first_ + u);
    });
    return loaded;
  }

  template <class Stored>
  SHOAL_DEVICE void store(const Values<Stored, void>& y, std::int64_t row, const Sums& sums) const {
    if (Width > 1 && count_ == Width && y.template has_bundles<Width>()) {
      *reinterpret_cast<Sums*>(y.address(row, first_)) = sums;
      return;
    }
    unrolled<Width>([&](int u) {
      if (u == 0 || u < count_) y.set(row, first_ + u, sums.at[u]);
    });
  }

 private:
  Values<T> x_;
  int first_;
  int count_;
  bool bundled_;
};

/// The terms of every `step`th entry of a range.
template <int Depth, class Source, class T, int Width, class Index>
SHOAL_DEVICE auto sum_terms(const Source& source, const Columns<T, Width>& x, Range<Index> entries,
                            int first, int step) {
  using Sums = typename Columns<T, Width>::Sums;
  Sums sums = {};
  // Counted down, since a place past the last entry might not fit an Index.
  SHOAL_UNROLL(1)
  for (Index left = x.any() ? entries.end - entries.begin - first : 0; left > 0;
       left -= Depth * step) {
    Entry<Index, Sum<T>> entry[Depth];
    Sums factors[Depth];
    unrolled<Depth>([&](int k) {
      entry[k] = {-1, Sum<T>{0}};
      if (k == 0 || k * step < left) entry[k] = source.entry(entries.end - left + k * step);
    });
    unrolled<Depth>([&](int k) {
      factors[k] = {};
      if (is_below(entry[k].column, source.cols)) {
        factors[k] = x.load(entry[k].column);
      } else {
        entry[k].value = Sum<T>{0};
      }
    });
    unrolled<Depth>([&](int k) {
      unrolled<Width>(
          [&](int u) { sums.at[u] = multiply_add(entry[k].value, factors[k].at[u], sums.at[u]); });
    });
  }
  return sums;
}

template <class Team, class S>
SHOAL_DEVICE S exchanged(const Team& warp, S value, int distance) {
  if constexpr (is_complex_v<S>) {
    return {warp.exchange(value.re, distance), warp.exchange(value.im, distance)};
  } else {
    return warp.exchange(value, distance);
  }
}

/// Calls `emit(row, sums)`, on one lane for each of the `across` that lie along a row of x, with
/// the terms of that row which are among `entries`. `source` has `start(row)`, `entry(place)` and
/// `cols`.
///
/// As many lanes share a row as the average one can keep busy. A row that is much longer is left
/// for all of them.
template <class Team, class Source, class T, int Width, class Index, class Emit>
SHOAL_DEVICE void multiply_rows(const Team& warp, int across, const Source& source,
                                const Columns<T, Width>& x, Range<Index> rows, Range<Index> entries,
                                const Emit& emit) {
  constexpr int gpu_depth = sizeof(Sum<T>) * Width <= 8 && sizeof(Index) == 4 ? 8 : 4;
  constexpr int depth = Team::kind == TeamKind::lane ? 1 : gpu_depth;
  const int across_bits = highest_bit(across);
  const int along = warp.size() >> across_bits;
  const int place = warp.rank() >> across_bits;
  const Index count = rows.end - rows.begin;
  const Index rounds = (entries.end - entries.begin) / depth;
  int split_bits = 0;
  while ((1 << split_bits) < along && (rounds >> split_bits) > count) ++split_bits;
  const int split = 1 << split_bits;
  const auto entries_of = [&](Index k) {
    const Index begin = clamped(source.start(rows.begin + k), entries.begin, entries.end);
    return Range<Index>{begin, clamped(source.start(rows.begin + k + 1), begin, entries.end)};
  };

  SHOAL_UNROLL(1)
  for (Index first = 0; first < count; first += along >> split_bits) {
    Index k = first + (place >> split_bits);
    Range<Index> own = k < count ? entries_of(k) : Range<Index>{0, 0};
    const bool is_long = split < along && own.end - own.begin > 2 * depth * split;
    auto waiting = warp.votes(is_long && (warp.rank() & (split * across - 1)) == 0);
    bool emits = k < count && !is_long;
    if (is_long) own.end = own.begin;
    SHOAL_UNROLL(1)
    for (int sharing = split;; sharing = along) {
      const int part = place & (sharing - 1);
      auto sums = sum_terms<depth>(source, x, own, part, sharing);
      SHOAL_UNROLL(1)
      for (int distance = across; distance < across * sharing; distance *= 2) {
        unrolled<Width>(
            [&](int u) { sums.at[u] = sums.at[u] + exchanged(warp, sums.at[u], distance); });
      }
      if (emits && part == 0 && x.any()) emit(rows.begin + k, sums);
      if (waiting == 0) break;
      k = first + (first_vote(waiting) >> (across_bits + split_bits));
      waiting &= waiting - 1;
      own = entries_of(k);
      emits = true;
    }
  }
}

}  // namespace shoal::sparse
