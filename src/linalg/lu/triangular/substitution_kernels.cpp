#include "linalg/blocked/kernel.hpp"
#include "linalg/lu/triangular/substitution_job.hpp"
#include "platform/prefetch.hpp"
#include "platform/signals.hpp"
#include "team/divisor.hpp"
#include "team/loops.hpp"
#include "team/scaling.hpp"

namespace shoal::triangular {
namespace {

template <class T>
SHOAL_DEVICE T divided(T x, const Divisor<T>& divisor, bool unit_diagonal) {
  return unit_diagonal ? x : (x * divisor.scale) * divisor.inverse;
}

/// Passes a value between thread blocks. Zero means "not written yet", so the bits are stored
/// inverted. Each word is its own ready flag, which saves a fence and a second trip to memory.
template <class T>
struct Mailbox {
  using Word = BitsOf<Real<T>>;
  static constexpr int count = is_complex_v<T> ? 2 : 1;

  Word words[count];

  SHOAL_DEVICE void post(T value) {
    Word bits[count];
    __builtin_memcpy(bits, &value, sizeof(T));
    // A NaN of all ones would be stored as zero, so it becomes another NaN.
    unrolled<count>([&](int k) { publish(words[k], larger<Word>(~bits[k], 1)); });
  }

  SHOAL_DEVICE T await() {
    Word bits[count];
    do {
      unrolled<count>([&](int k) { bits[k] = ~current(words[k]); });
    } while (larger(bits[0], bits[count - 1]) == ~Word{0});
    T value;
    __builtin_memcpy(&value, bits, sizeof(T));
    return value;
  }
};

/// Brings a right-hand side on chip. Returns the exponent that its solution is to be stored with.
template <concepts::Team Team, class T>
SHOAL_DEVICE int load_side(const Team& team, const Matrices& x, const SideScaling& scaling,
                           std::int64_t item, int side, T* known) {
  const bool scales = scaling.b.rows > 0;
  const auto given = (scales ? scaling.b : x).template reader<T>(item);
  Real<T> peak = 0;
  pipelined<Team>(
      team.rank(), x.rows, team.size(), [&](int i) { return given(i, side); },
      [&](int i, T entry) {
        known[i] = entry;
        peak = larger(abs_max(entry), peak);
      });
  if (!scales) return scaling.restores ? -scaling.shifts.view<std::int32_t>(item)(side, 0) : 0;
  peak = team_max(team, peak);
  const int shift = side_shift<Real<T>>(peak > 0 ? exponent_of(peak) : 0);
  for_lanes(team, 0, shift == 0 ? 0 : x.rows,
            [&](int i) { known[i] = times_power_of_two(known[i], shift); });
  if (team.rank() == 0) scaling.shifts.view<std::int32_t>(item)(side, 0) = shift;
  return scaling.restores ? -shift : 0;
}

/// While the first warp solves one band's diagonal block, the others multiply the next band by the
/// known part of x. They read it a square at a time, with coalesced loads.
template <class T, concepts::Team Team, bool Alone>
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
        diagonal_blocks_(reinterpret_cast<T*>(on_chip)),
        sums_{diagonal_blocks_ + band * (band + 1), band + 1},
        known_(sums_.column(band)) {}

  SHOAL_DEVICE void solve(const SideScaling& scaling) const {
    const int n = job_.a.rows;
    const int shift = load_side(team_, job_.x, scaling, item_, side_, known_);
    SHOAL_UNROLL(1)
    for (int first = 0; first < n + band; first += band) {
      const bool loads = lane_ >= 0 && first < n;
      Fragment sums = {};
      Fragment pending = {};  // the square whose x is still being solved for
      if (loads) {
        if (first > 0) pending = load(first, first - band);
        const Fragment entries = load_diagonal_block(first);
        prefetch_band(first + band);
        if (Alone) multiply_known(first, sums);
        keep_diagonal_block(first, entries);
        if (!Alone) multiply_known(first, sums);
      } else if (lane_ < 0 && first > 0) {
        const int solved = first - band;
        const int i = solved + team_.rank();
        const bool has_row = team_.rank() < band && i < n;
        const T found =
            solve_diagonal_block(solved, has_row ? known_[i] : T{0}, divisor_of(solved));
        if (has_row) {
          known_[i] = found;
          job_.x.view<T>(item_)(i, side_) = shift == 0 ? found : times_power_of_two(found, shift);
        }
      }
      team_.sync();
      if (loads) {
        if (first > 0) multiply(pending, first - band, sums);
        keep_sums(sums);
      }
      team_.sync();
    }
  }

  /// Solves one band. The x above it comes from other thread blocks, and two bands of that are
  /// kept.
  SHOAL_DEVICE void relay(int first, Mailbox<T>* mail) const {
    const int i = first + team_.rank();
    const bool has_row = team_.rank() < band && i < job_.a.rows;
    const T rest = has_row ? job_.x.reader<T>(item_)(i, side_) : T{0};
    Fragment sums = {};
    Fragment entries = {};
    if (lane_ >= 0) {
      if (first > 0) entries = load(first, 0);
      prefetch_band(first);
      keep_diagonal_block(first, load_diagonal_block(first));
    }
    team_.sync();
    const Divisor<T> divisor = divisor_of(first);
    SHOAL_UNROLL(1)
    for (int left = 0; left < first; left += band) {
      if (team_.rank() < band)
        known_[(left & band) + team_.rank()] = mail[left + team_.rank()].await();
      team_.sync();
      if (lane_ < 0) continue;
      multiply(entries, left & band, sums);
      if (left + band < first) entries = load(first, left + band);
    }
    if (lane_ >= 0) keep_sums(sums);
    team_.sync();
    if (lane_ >= 0) return;
    const T found = solve_diagonal_block(first, rest, divisor);
    if (!has_row) return;
    mail[i].post(found);
    job_.x.view<T>(item_)(i, side_) = found;
  }

 private:
  static constexpr int band = Substitution::band;
  static constexpr int share = band * band / Substitution::loaders;

  /// A lane's entries of a square.
  struct Fragment {
    T at[share];
  };

  [[nodiscard]] SHOAL_DEVICE int place(bool along, int u) const {
    return along ? lane_ % band : lane_ / band * share + u;
  }
  [[nodiscard]] SHOAL_DEVICE int row_of(int u) const { return place(!by_rows_, u); }
  [[nodiscard]] SHOAL_DEVICE int col_of(int u) const { return place(by_rows_, u); }

  /// An entry of a band's diagonal block. The triangles of two consecutive bands share one square.
  [[nodiscard]] SHOAL_DEVICE T& diagonal_block(int first, int i, int j) const {
    return diagonal_blocks_[(first & band) == 0 ? i * (band + 1) + j : j * (band + 1) + i + 1];
  }

  /// A square left of the diagonal. Rows past the end read as the last row.
  [[nodiscard]] SHOAL_DEVICE Fragment load(int first, int left) const {
    Fragment entries;
    unrolled<share>([&](int u) {
      const int i = smaller(first + row_of(u), job_.a.rows - 1);
      entries.at[u] = job_.a.reader<T>(item_)(i, left + col_of(u));
    });
    return entries;
  }

  SHOAL_DEVICE void multiply(const Fragment& entries, int left, Fragment& sums) const {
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

  [[nodiscard]] SHOAL_DEVICE bool is_in_diagonal_block(int first, int u) const {
    return first + row_of(u) < job_.a.rows &&
           col_of(u) + static_cast<int>(job_.unit_diagonal) <= row_of(u);
  }

  [[nodiscard]] SHOAL_DEVICE Fragment load_diagonal_block(int first) const {
    Fragment entries = {};
    unrolled<share>([&](int u) {
      if (!is_in_diagonal_block(first, u)) return;
      entries.at[u] = job_.a.reader<T>(item_)(first + row_of(u), first + col_of(u));
    });
    return entries;
  }

  SHOAL_DEVICE void keep_diagonal_block(int first, const Fragment& entries) const {
    unrolled<share>([&](int u) {
      if (is_in_diagonal_block(first, u))
        diagonal_block(first, row_of(u), col_of(u)) = entries.at[u];
    });
  }

  SHOAL_DEVICE void keep_sums(const Fragment& sums) const {
    unrolled<share>([&](int u) { sums_(row_of(u), col_of(u)) = sums.at[u]; });
  }

  SHOAL_DEVICE void multiply_known(int first, Fragment& sums) const {
    constexpr int depth = smaller<int>((Alone ? 64 : 16) / sizeof(T), 6);
    const int end = first - band;
    SHOAL_UNROLL(1)
    for (int next = 0; next < end;) {
      load_then_use<depth>(
          next, band, [&](int left) { return load(first, smaller(left, end - band)); },
          [&](int left, const Fragment& entries) {
            if (left < end) multiply(entries, left, sums);
          });
    }
  }

  [[nodiscard]] SHOAL_DEVICE Divisor<T> divisor_of(int first) const {
    const int row = team_.rank();
    const bool divides = row < smaller(job_.a.rows - first, +band) && !job_.unit_diagonal;
    return Divisor<T>(divides ? diagonal_block(first, row, row) : T{1});
  }

  /// Forward substitution in a diagonal block, with a lane for each row. Each starts from its entry
  /// of b in `rest`, and broadcasts its x as soon as that is known.
  [[nodiscard]] SHOAL_DEVICE T solve_diagonal_block(int first, T rest,
                                                    const Divisor<T>& divisor) const {
    const auto warp = team_.warp();
    const int count = smaller(job_.a.rows - first, +band);
    const int row = warp.rank();
    const bool has_row = row < count;
    Fragment sums = {};
    SHOAL_UNROLL(2)
    for (int j = 0; has_row && j < band; j += share) {
      unrolled<share>([&](int u) { sums.at[u] = sums.at[u] + sums_(row, j + u); });
    }
    unrolled<share>([&](int u) { rest = rest - sums.at[u]; });
    pipelined<Team, sizeof(T) < 16 ? deep_depth<Team> : shallow_depth<Team>>(
        0, count, 1,
        [&](int j) { return has_row && j < row ? diagonal_block(first, row, j) : T{0}; },
        [&](int j, T entry) {
          T found = divided(rest, divisor, job_.unit_diagonal);
          if constexpr (is_complex_v<T>) {  // from lane j
            found = {warp.exchange(found.re, row ^ j), warp.exchange(found.im, row ^ j)};
          } else {
            found = warp.exchange(found, row ^ j);
          }
          if (j < row) rest = multiply_add(-entry, found, rest);
        });
    return divided(rest, divisor, job_.unit_diagonal);
  }

  const Team& team_;
  const Substitution& job_;
  std::int64_t item_;
  int side_;
  int lane_;  ///< negative in the warp that solves
  bool by_rows_;
  T* diagonal_blocks_;
  MatrixView<T, Memory::on_chip> sums_;
  T* known_;
};

}  // namespace

template <bool Alone>
template <class T, concepts::Team Team>
SHOAL_DEVICE void SubstitutionJob<Alone>::run(const Team& team, std::int64_t item, int part,
                                              std::byte* on_chip) const {
  if constexpr (Team::kind == TeamKind::block) {
    Bands<T, Team, Alone>(team, *this, item, part, on_chip).solve(scaling);
  } else {
    const auto entry = a.reader<T>(item);
    T* const known = reinterpret_cast<T*>(on_chip);
    const int shift = load_side(team, x, scaling, item, part, known);
    for (int i = 0; i < a.rows; ++i) {
      T rest = known[i];
      for (int k = 0; k < i; ++k) rest = multiply_add(-entry(i, k), known[k], rest);
      const Divisor<T> divisor(unit_diagonal ? T{1} : entry(i, i));
      known[i] = divided(rest, divisor, unit_diagonal);
      x.view<T>(item)(i, part) = times_power_of_two(known[i], shift);
    }
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void RelayJob::run(const Team& team, std::int64_t item, int part,
                                std::byte* on_chip) const {
  if constexpr (Team::kind == TeamKind::block) {
    // Bands go to blocks in the order in which they start, so none waits for one that cannot run.
    const int side = part % x.cols;
    Counter& started = tickets.view<Counter>(item)(side, 0);
    const Counter turn = team.broadcast(team.rank() == 0 ? increase(started, 1) : 0);
    Bands<T, Team, true>(team, *this, item, side, on_chip)
        .relay(static_cast<int>(turn) * band, &mail.view<Mailbox<T>>(item)(0, side));
  }
}

}  // namespace shoal::triangular

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<triangular::RelayJob>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<triangular::SubstitutionJob<false>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<triangular::SubstitutionJob<true>>);
