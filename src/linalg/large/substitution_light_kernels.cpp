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

/// While the first warp solves one band, the others multiply the next by the x that is known.
template <class T, class Team>
class Bands {
 public:
  SHOAL_DEVICE Bands(const Team& team, const Substitution& job, std::int64_t item, int side,
                     std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        side_(side),
        lane_(team.rank() - team.warp().size()),
        slices_((team.size() - team.warp().size()) / band),
        corners_(reinterpret_cast<T*>(on_chip)),
        sums_{corners_ + band * (band + 1), band},
        known_(sums_.column(slices_)) {}

  SHOAL_DEVICE void solve() const {
    const int n = job_.a.rows;
    pipelined<Team>(
        team_.rank(), n, team_.size(), [&](int i) { return job_.b.reader<T>(item_)(i, side_); },
        [&](int i, T entry) { known_[i] = entry; });
    const bool by_rows = job_.a.by_rows();
    const int row = by_rows ? lane_ / slices_ : lane_ % band;
    const int slice = by_rows ? lane_ % slices_ : lane_ / band;
    SHOAL_UNROLL(1)
    for (int first = 0; first < n + band; first += band) {
      const bool has_row = lane_ >= 0 && first + row < n;
      // These meet the x that is being found.
      T pending[pending_count] = {};
      const auto for_pending = [&](const auto& use) {
        unrolled<pending_count>([&](int u) {
          const int k = first - band + slice + u * slices_;
          if (has_row && k >= 0 && k < first) use(pending[u], k);
        });
      };
      for_pending([&](T& entry, int k) { entry = job_.a.reader<T>(item_)(first + row, k); });
      if (lane_ >= 0) prefetch_band(first + band);
      T sum = has_row ? multiply_known(first, row, slice) : T{0};
      if (lane_ < 0 && first > 0) solve_corner(first - band);
      team_.sync();
      for_pending([&](T& entry, int k) { sum = multiply_add(entry, known_[k], sum); });
      if (has_row) sums_(row, slice) = sum;
      team_.sync();
    }
  }

 private:
  static constexpr int band = Substitution::band;
  static constexpr int pending_count = band / Substitution::min_slices;

  /// Of a band's triangle on the diagonal. Two that follow each other share a square.
  [[nodiscard]] SHOAL_DEVICE T& corner(int first, int i, int j) const {
    return corners_[(first & band) == 0 ? i * (band + 1) + j : j * (band + 1) + i + 1];
  }

  SHOAL_DEVICE void prefetch_band(int first) const {
    constexpr int piece = prefetch_bytes / sizeof(T);
    const int rows = smaller(job_.a.rows - first, +band);
    if (rows <= 0) return;
    const bool by_rows = job_.a.by_rows();
    const int across = by_rows ? band : band / piece;
    const int i = lane_ % across * (by_rows ? 1 : piece);
    const int width = by_rows ? piece : 1;
    SHOAL_UNROLL(1)
    for (int k = lane_ / across * width; i < rows && k < first + rows;
         k += slices_ * band / across * width) {
      prefetch(&job_.a.view<T>(item_)(first + i, k));
    }
  }

  /// Returns the lane's part of a row times the known x, and brings its part of the corner on chip.
  [[nodiscard]] SHOAL_DEVICE T multiply_known(int first, int row, int slice) const {
    constexpr int depth = 64 / sizeof(T);
    const auto entry = job_.a.reader<T>(item_);
    const int known = larger(first - band, 0);
    const int end = known + row + static_cast<int>(!job_.unit_diagonal);
    T sum{0};
    SHOAL_UNROLL(1)
    for (int next = slice; next < end;) {
      load_then_use<depth>(
          next, slices_,
          [&](int k) {
            return k < end ? entry(first + row, k < known ? k : k - known + first) : T{0};
          },
          [&](int k, T value) {
            if (k < known) {
              sum = multiply_add(value, known_[k], sum);
            } else if (k < end) {
              corner(first, row, k - known) = value;
            }
          });
    }
    return sum;
  }

  /// A lane for each row, which passes its x on as soon as that is found.
  SHOAL_DEVICE void solve_corner(int first) const {
    const auto warp = team_.warp();
    const int count = smaller(job_.a.rows - first, +band);
    const int row = warp.rank();
    const bool has_row = row < count;
    T rest = has_row ? known_[first + row] : T{0};
    pipelined<Team>(
        0, has_row ? slices_ : 0, 1, [&](int slice) { return sums_(row, slice); },
        [&](int, T sum) { rest = rest - sum; });
    const lu::Divisor<T> divisor(has_row && !job_.unit_diagonal ? corner(first, row, row) : T{1});
    pipelined<Team>(
        0, count - 1, 1, [&](int j) { return has_row && j < row ? corner(first, row, j) : T{0}; },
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
  int slices_;
  T* corners_;
  MatrixView<T, Memory::on_chip> sums_;
  T* known_;
};

}  // namespace

template <class T, class Team>
SHOAL_DEVICE void Substitution::run(const Team& team, std::int64_t item, int part,
                                    std::byte* on_chip) const {
  if constexpr (Team::kind == TeamKind::block) {
    Bands<T, Team>(team, *this, item, part, on_chip).solve();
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

template struct Launcher<this_target, Substitution>;

}  // namespace shoal::large
