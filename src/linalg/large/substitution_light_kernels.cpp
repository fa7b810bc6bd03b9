#include "linalg/blocks/loops.hpp"
#include "linalg/large/kernel.hpp"
#include "linalg/large/substitution_job.hpp"
#include "linalg/lu/divisor.hpp"
#include "platform/prefetch.hpp"

namespace shoal::large {
namespace {

template <class T>
SHOAL_DEVICE T divided(T x, const lu::Divisor<T>& divisor, bool unit_diagonal) {
  return unit_diagonal ? x : (x * divisor.scale) * divisor.inverse;
}

/// While the first warp solves one band, the others multiply the next by the x that is known. They
/// take it a square at a time, and a warp's loads run along the memory.
template <class T, class Team, bool Alone>
class Bands {
 public:
  SHOAL_DEVICE Bands(const Team& team, const Substitution& job, std::int64_t item, int side,
                     std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        side_(side),
        lane_(team.rank() - team.warp().size()),
        by_rows_(job.a.by_rows()),
        corners_(reinterpret_cast<T*>(on_chip)),
        sums_{corners_ + band * (band + 1), band + 1},
        known_(sums_.column(band)) {}

  SHOAL_DEVICE void solve() const {
    const int n = job_.a.rows;
    pipelined<Team>(
        team_.rank(), n, team_.size(), [&](int i) { return job_.b.reader<T>(item_)(i, side_); },
        [&](int i, T entry) { known_[i] = entry; });
    SHOAL_UNROLL(1)
    for (int first = 0; first < n + band; first += band) {
      const bool loads = lane_ >= 0 && first < n;
      Share sums = {};
      Share pending = {};  // it meets the x that is being found
      if (loads) {
        if (first > 0) pending = load(first, first - band);
        const Share entries = load_corner(first);
        prefetch_band(first + band);
        if (Alone) multiply_known(first, sums);
        unrolled<share>([&](int u) {
          if (is_in_corner(first, u)) corner(first, row_of(u), col_of(u)) = entries.at[u];
        });
        if (!Alone) multiply_known(first, sums);
      } else if (lane_ < 0 && first > 0) {
        solve_corner(first - band);
      }
      team_.sync();
      if (loads) {
        if (first > 0) multiply(pending, first - band, sums);
        unrolled<share>([&](int u) { sums_(row_of(u), col_of(u)) = sums.at[u]; });
      }
      team_.sync();
    }
  }

 private:
  static constexpr int band = Substitution::band;
  static constexpr int share = band * band / Substitution::loaders;

  /// A lane's entries of a square.
  struct Share {
    T at[share];
  };

  [[nodiscard]] SHOAL_DEVICE int place(bool along, int u) const {
    return along ? lane_ % band : lane_ / band * share + u;
  }
  [[nodiscard]] SHOAL_DEVICE int row_of(int u) const { return place(!by_rows_, u); }
  [[nodiscard]] SHOAL_DEVICE int col_of(int u) const { return place(by_rows_, u); }

  /// Of a band's triangle on the diagonal. Two that follow each other share a square.
  [[nodiscard]] SHOAL_DEVICE T& corner(int first, int i, int j) const {
    return corners_[(first & band) == 0 ? i * (band + 1) + j : j * (band + 1) + i + 1];
  }

  /// Left of the diagonal. The last row stands in for those after it.
  [[nodiscard]] SHOAL_DEVICE Share load(int first, int left) const {
    Share entries;
    unrolled<share>([&](int u) {
      const int i = smaller(first + row_of(u), job_.a.rows - 1);
      entries.at[u] = job_.a.reader<T>(item_)(i, left + col_of(u));
    });
    return entries;
  }

  SHOAL_DEVICE void multiply(const Share& entries, int left, Share& sums) const {
    unrolled<share>([&](int u) {
      sums.at[u] = multiply_add(entries.at[u], known_[left + col_of(u)], sums.at[u]);
    });
  }

  SHOAL_DEVICE void prefetch_band(int first) const {
    constexpr int piece = prefetch_bytes / sizeof(T);
    const int end = smaller(first + band, job_.a.rows);
    const int down = by_rows_ ? 1 : piece;
    const int across = by_rows_ ? piece : 1;
    const int i = first + lane_ * down % band;
    SHOAL_UNROLL(1)
    for (int k = lane_ * down / band * across; i < end && k < end;
         k += Substitution::loaders / band * piece) {
      prefetch(&job_.a.view<T>(item_)(i, k));
    }
  }

  [[nodiscard]] SHOAL_DEVICE bool is_in_corner(int first, int u) const {
    return first + row_of(u) < job_.a.rows &&
           col_of(u) + static_cast<int>(job_.unit_diagonal) <= row_of(u);
  }

  [[nodiscard]] SHOAL_DEVICE Share load_corner(int first) const {
    Share entries = {};
    unrolled<share>([&](int u) {
      if (!is_in_corner(first, u)) return;
      entries.at[u] = job_.a.reader<T>(item_)(first + row_of(u), first + col_of(u));
    });
    return entries;
  }

  SHOAL_DEVICE void multiply_known(int first, Share& sums) const {
    constexpr int depth = smaller<int>((Alone ? 64 : 16) / sizeof(T), 6);
    const int end = first - band;
    SHOAL_UNROLL(1)
    for (int next = 0; next < end;) {
      load_then_use<depth>(
          next, band, [&](int left) { return load(first, smaller(left, end - band)); },
          [&](int left, const Share& entries) {
            if (left < end) multiply(entries, left, sums);
          });
    }
  }

  /// A lane for each row, which passes its x on as soon as that is found.
  SHOAL_DEVICE void solve_corner(int first) const {
    const auto warp = team_.warp();
    const int count = smaller(job_.a.rows - first, +band);
    const int row = warp.rank();
    const bool has_row = row < count;
    T rest = has_row ? known_[first + row] : T{0};
    Share sums = {};
    SHOAL_UNROLL(2)
    for (int j = 0; has_row && j < band; j += share) {
      unrolled<share>([&](int u) { sums.at[u] = sums.at[u] + sums_(row, j + u); });
    }
    unrolled<share>([&](int u) { rest = rest - sums.at[u]; });
    const lu::Divisor<T> divisor(has_row && !job_.unit_diagonal ? corner(first, row, row) : T{1});
    pipelined<Team, sizeof(T) < 16 ? deep_depth<Team> : shallow_depth<Team>>(
        0, count, 1, [&](int j) { return has_row && j < row ? corner(first, row, j) : T{0}; },
        [&](int j, T entry) {
          T found = divided(rest, divisor, job_.unit_diagonal);
          if constexpr (is_complex_v<T>) {  // from lane j
            found = {warp.exchange(found.re, row ^ j), warp.exchange(found.im, row ^ j)};
          } else {
            found = warp.exchange(found, row ^ j);
          }
          if (j < row) rest = multiply_add(-entry, found, rest);
        });
    if (!has_row) return;
    job_.x.view<T>(item_)(first + row, side_) = known_[first + row] =
        divided(rest, divisor, job_.unit_diagonal);
  }

  const Team& team_;
  const Substitution& job_;
  std::int64_t item_;
  int side_;
  int lane_;  ///< negative in the warp that solves
  bool by_rows_;
  T* corners_;
  MatrixView<T, Memory::on_chip> sums_;
  T* known_;
};

}  // namespace

template <bool Alone>
template <class T, class Team>
SHOAL_DEVICE void SubstitutionJob<Alone>::run(const Team& team, std::int64_t item, int part,
                                              std::byte* on_chip) const {
  if constexpr (Team::kind == TeamKind::block) {
    Bands<T, Team, Alone>(team, *this, item, part, on_chip).solve();
  } else {
    const auto entry = a.reader<T>(item);
    T* const known = reinterpret_cast<T*>(on_chip);
    for (int i = 0; i < a.rows; ++i) {
      T rest = b.reader<T>(item)(i, part);
      for (int k = 0; k < i; ++k) rest = multiply_add(-entry(i, k), known[k], rest);
      const lu::Divisor<T> divisor(unit_diagonal ? T{1} : entry(i, i));
      x.view<T>(item)(i, part) = known[i] = divided(rest, divisor, unit_diagonal);
    }
  }
}

template struct Launcher<this_target, SubstitutionJob<false>>;
template struct Launcher<this_target, SubstitutionJob<true>>;

}  // namespace shoal::large
