// The terms a(i, j) x(j, :) of a CSR product, from a `Source` with `cols` and `Stored
// entry(place)`.
//
// `prepare(warp, range)` makes the first entries of a range ready, and returns their end. The range
// is not empty. `add(sums, range, first, step)` adds the terms of every `step`th of some that are
// ready. A lane leaves a row that is longer than `longest_alone` to the whole warp.
#pragma once

#include "sparse/jobs.hpp"
#include "sparse/pattern.hpp"
#include "sparse/values.hpp"
#include "team/staging.hpp"

namespace shoal::sparse {

struct Range {
  int begin;
  int end;
};

template <class Index, class S>
struct alignas(2 * smaller<std::size_t>(larger(sizeof(Index), sizeof(S)), 8)) Entry {
  Index column;
  S value;
};

template <class Source>
using EntryOf = typename Source::Stored;

/// The columns of x and of the result that one lane has.
template <class T, int Width>
class Columns {
 public:
  using Sums = Bundle<Sum<T>, Width>;

  SHOAL_DEVICE Columns(const Matrices& a, const Operands& dense, std::int64_t item, int first)
      : x_(Values<T>(dense.x, item, a.format).from(0, first)),
        first_(first),
        count_(smaller(Width, dense.sides - first)) {}

  [[nodiscard]] SHOAL_DEVICE bool any() const { return count_ > 0; }

  [[nodiscard]] SHOAL_DEVICE bool is_bundled() const {
    return Width > 1 && count_ == Width && x_.template has_bundles<Width>();
  }

  template <bool Bundled, class Index>
  [[nodiscard]] SHOAL_DEVICE Sums load(Index index) const {
    const auto row = static_cast<std::int64_t>(static_cast<std::make_unsigned_t<Index>>(index));
    if constexpr (Bundled) return *reinterpret_cast<const Sums*>(x_.address(row, 0));
    Sums loaded = {};
    unrolled<Width>([&](int u) {
      if (u == 0 || u < count_) loaded.at[u] = x_(row, u);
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
};

/// Computes each term as it is added, with `Depth` rows of x in flight.
template <class Source, class T, int Width, int Depth>
struct DirectTerms {
  using Sums = typename Columns<T, Width>::Sums;
  static constexpr int longest_alone = 2 * Depth;

  Source source;
  Columns<T, Width> x;

  template <concepts::Team Team>
  static SHOAL_DEVICE int prepare(const Team&, Range entries) {
    return entries.end;
  }

  SHOAL_DEVICE void add(Sums& sums, Range entries, int first, int step) const {
    if (source.cols == 0) return;
    if constexpr (Width > 1 && !is_narrow_v<T>) {
      if (x.is_bundled()) return add_in_flight<Depth, true>(sums, entries, first, step);
    }
    constexpr int depth = Width > 1 ? (Depth + 1) / 2 : Depth;
    if (x.any()) add_in_flight<depth, false>(sums, entries, first, step);
  }

  template <int Count, bool Bundled>
  SHOAL_DEVICE void add_in_flight(Sums& sums, Range entries, int first, int step) const {
    SHOAL_UNROLL(1)
    for (int p = entries.begin + first; p < entries.end; p += Count * step) {
      EntryOf<Source> entry[Count];
      Sums factors[Count];
      // A conditional load would wait for the one before, so each loads some row that is in range.
      unrolled<Count>([&](int k) {
        entry[k] = source.entry(smaller(p + k * step, entries.end - 1));
        const auto column = entry[k].column;
        factors[k] = x.template load<Bundled>(is_below(column, source.cols) ? column : 0);
      });
      unrolled<Count>([&](int k) {
        if (k * step >= entries.end - p || !is_below(entry[k].column, source.cols)) return;
        unrolled<Width>([&](int u) {
          sums.at[u] = multiply_add(entry[k].value, factors[k].at[u], sums.at[u]);
        });
      });
    }
  }
};

/// The entries that a warp has loaded into registers, on their way to shared memory. Past the end
/// it repeats the last one. If more follow, it ends on a cache line, by the source's `phase`.
template <class Source, int Count>
struct FetchedEntries {
  EntryOf<Source> entry[Count];
  int end;

  template <concepts::Team Team>
  SHOAL_DEVICE FetchedEntries(const Team& warp, const Source& source, Range entries)
      : end(entries.begin + Count * warp.size()) {
    end = end >= entries.end ? entries.end : end - ((source.phase + end) & (warp.size() - 1));
    unrolled<Count>([&](int u) {
      entry[u] = source.entry(smaller(entries.begin + warp.rank() + u * warp.size(), end - 1));
    });
  }
};

/// For several columns. The entries come on chip first, so that only the rows of x are waited for.
template <class Source, class T, int Width>
class StagedTerms {
 public:
  using Sums = typename Columns<T, Width>::Sums;
  using Stored = EntryOf<Source>;

  static constexpr int count = 4;  ///< for each lane, at a time
  static constexpr int depth = 4;
  static constexpr int longest_alone = 2 * depth;

  static constexpr int bytes(int lanes) { return sizeof(Stored) * count * lanes; }

  SHOAL_DEVICE StagedTerms(const Source& source, const Columns<T, Width>& x, std::byte* on_chip)
      : source_(source), x_(x), stage_(reinterpret_cast<Stored*>(on_chip)) {}

  template <concepts::Team Team>
  SHOAL_DEVICE int prepare(const Team& warp, Range entries) {
    const FetchedEntries<Source, count> fetched(warp, source_, entries);
    first_ = entries.begin;
    warp.sync();
    unrolled<count>([&](int u) { stage_[warp.rank() + u * warp.size()] = fetched.entry[u]; });
    warp.sync();
    return fetched.end;
  }

  SHOAL_DEVICE void add(Sums& sums, Range entries, int first, int step) const {
    const DirectTerms<OnChip, T, Width, depth> terms{{stage_, source_.cols}, x_};
    terms.add(sums, {entries.begin - first_, entries.end - first_}, first, step);
  }

 private:
  struct OnChip {
    using Stored = EntryOf<Source>;

    const Stored* entries;
    decltype(Stored::column) cols;

    [[nodiscard]] SHOAL_DEVICE Stored entry(int k) const { return entries[k]; }
  };

  Source source_;
  Columns<T, Width> x_;
  Stored* stage_;
  int first_ = 0;
};

/// For one column. Neighbouring lanes multiply neighbouring entries, whatever their rows.
template <class Source, class T>
class StagedProducts {
 public:
  using Sums = typename Columns<T, 1>::Sums;

  static constexpr int count = sizeof(EntryOf<Source>) <= 8 ? 8 : 4;
  static constexpr int longest_alone = 24;

  static constexpr int bytes(int lanes) { return sizeof(Sums) * count * lanes; }

  SHOAL_DEVICE StagedProducts(const Source& source, const Columns<T, 1>& x, std::byte* on_chip)
      : source_(source), x_(x), stage_(reinterpret_cast<Sum<T>*>(on_chip)) {}

  template <concepts::Team Team>
  SHOAL_DEVICE int prepare(const Team& warp, Range entries) {
    const FetchedEntries<Source, count> fetched(warp, source_, entries);
    first_ = entries.begin;
    const auto counts = [&](int u) { return is_below(fetched.entry[u].column, source_.cols); };
    Sum<T> factor[count] = {};
    unrolled<count>([&](int u) {
      if (counts(u)) factor[u] = x_.template load<false>(fetched.entry[u].column).at[0];
    });
    warp.sync();
    unrolled<count>([&](int u) {
      stage_[warp.rank() + u * warp.size()] =
          counts(u) ? fetched.entry[u].value * factor[u] : Sum<T>{0};
    });
    warp.sync();
    return fetched.end;
  }

  SHOAL_DEVICE void add(Sums& sums, Range entries, int first, int step) const {
    in_flight<4>(
        entries.begin - first_ + first, entries.end - first_, step,
        [&](int k) { return stage_[k]; },
        [&](int, Sum<T> term) { sums.at[0] = sums.at[0] + term; });
  }

 private:
  Source source_;
  Columns<T, 1> x_;
  Sum<T>* stage_;
  int first_ = 0;
};

}  // namespace shoal::sparse
