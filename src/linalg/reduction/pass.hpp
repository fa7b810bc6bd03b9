// One tile of a pass: its partial sums of both a v and a^H v, from one read of the tile.
#pragma once

#include "linalg/reduction/access.hpp"
#include "linalg/reduction/jobs.hpp"
#include "team/packets.hpp"
#include "team/reflector.hpp"

namespace shoal::reduction {

/// The reflector of a pass. Every thread block computes it redundantly, to the same bits.
template <class T>
struct PassReflector {
  const T* x;
  int head;
  int end;
  FoundReflector<T> found;

  template <concepts::Team Team>
  static SHOAL_DEVICE PassReflector of(const Team& team, const Pass& pass, std::int64_t item) {
    using R = Real<T>;
    const T* const x = pass.x.view<T>(item).data;
    const T alpha = x[pass.head];
    const auto warp = nearby(team);
    const R square =
        team_sum(warp, sum_of_parts<R, Team, 2>(pass.squares, item, 0, warp.rank(), warp.size()));
    const auto entry = [&](int i) { return x[i]; };
    const auto tail_square = [&](R scale) {
      return scale == 1 ? square : sum_of_squares(team, pass.head + 1, pass.x.rows, entry, scale);
    };
    return {x, pass.head, pass.x.rows, find_reflector(alpha, tail_square, [&] {
              return peak_of(team, pass.head + 1, pass.x.rows, entry);
            })};
  }

  [[nodiscard]] SHOAL_DEVICE T load(int i) const { return i > head && i < end ? x[i] : T{0}; }

  /// Entry i of v, from what `load` gave.
  [[nodiscard]] SHOAL_DEVICE T entry(int i, T loaded) const {
    return i == head ? T{1} : found.entry(loaded);
  }
};

/// A tile is read a band of rows at a time. A group of lanes takes two columns of that at once, so
/// that a dot product needs few shuffles, and keeps its own sums of a v for the band's rows.
template <class T, concepts::Team Team>
class Tile {
 public:
  SHOAL_DEVICE Tile(const Team& team, const Pass& pass, const Submatrix& submatrix, bool is_first,
                    std::int64_t item, int index, std::byte* on_chip)
      : team_(team),
        submatrix_(submatrix),
        item_(item),
        a_(columns_of<T>(submatrix.a, item)),
        lower_(is_first && pass.hermitian),
        down_(index % submatrix.down),
        across_(index / submatrix.down),
        top_(submatrix.first_row / line_rows * line_rows + down_ * pass.height),
        bottom_(smaller(top_ + pass.height, submatrix.a.rows)),
        left_(submatrix.first_col + across_ * pass.width),
        right_(smaller(left_ + pass.width, submatrix.a.cols)),
        sums_(reinterpret_cast<T*>(on_chip)),
        dots_(sums_ + groups * band_rows) {}

  /// Stores the tile's partial sums, and returns the lane's share of v^H a v.
  SHOAL_DEVICE T multiply(const PassReflector<T>& v, bool upwards) const {
    for_lanes(team_, 0, right_ - left_, [&](int j) { dots_[j] = T{0}; });
    team_.sync();
    T overlap{0};
    const int bands = (bottom_ - top_ + band_rows - 1) / band_rows;
    for_steps(team_, 0, bands, [&](int done) {
      multiply_band(v, top_ + (upwards ? bands - 1 - done : done) * band_rows, overlap);
    });
    if (submatrix_.dots.rows > 0) {
      team_.sync();
      T* const dots = columns_of<T>(submatrix_.dots, item_).column(down_);
      for_lanes(team_, left_, right_, [&](int j) { dots[j] = dots_[j - left_]; });
    }
    return overlap;
  }

 private:
  static constexpr bool alone = Team::kind == TeamKind::lane;
  static constexpr int size = packet_size<T>;
  static constexpr int line_rows = Submatrix::line_bytes / sizeof(T);
  static constexpr int band_rows = Pass::band_bytes / sizeof(T);
  static constexpr int sharers = alone ? 1 : Submatrix::line_bytes / packet_bytes;
  static constexpr int groups = alone ? 1 : Pass::lanes / sharers;
  static constexpr int depth = band_rows / size / sharers;
  static constexpr int columns = alone ? 1 : Pass::strip / groups;

  /// A lane's share of a column of a band.
  struct Fragment {
    Packet<T> at[depth];

    /// `body(entry, row)` for each, where the first is in row `first`.
    template <class Body>
    SHOAL_DEVICE void for_each(int first, const Body& body) {
      unrolled<depth>([&](int p) {
        unrolled<size>([&](int u) { body(at[p].at[u], first + p * sharers * size + u); });
      });
    }
  };

  [[nodiscard]] SHOAL_DEVICE auto group() const { return group_of(team_, sharers); }

  /// From row `first` of a column, with zeros for the packets that start outside [begin, end).
  static SHOAL_DEVICE Fragment load(const T* column, int first, int begin, int end) {
    Fragment fragment;
    unrolled<depth>([&](int p) {
      const int i = first + p * sharers * size;
      fragment.at[p] = filled_packet(T{0});
      if (i + size > begin && i < end) fragment.at[p] = *packets(column + i);
    });
    return fragment;
  }

  /// Zeros what a packet at an edge holds from outside the submatrix. That may be anything, even a
  /// line that is being written.
  SHOAL_DEVICE void trim(Fragment& fragment, int first, int j) const {
    const int begin = lower_ ? j : submatrix_.first_row;
    fragment.for_each(first, [&](T& entry, int i) {
      if (lower_ && i == j) entry = T{real(entry) / 2};
      if (i < begin || i >= bottom_) entry = T{0};
    });
  }

  SHOAL_DEVICE void multiply_band(const PassReflector<T>& v, int band, T& overlap) const {
    const bool wants_dots = submatrix_.dots.rows > 0;
    const bool wants_sums = submatrix_.sums.rows > 0;
    const int own = team_.rank() / sharers;
    const int first = band + group().rank() * size;
    const bool at_edge = band < submatrix_.first_row || band + band_rows > bottom_;
    const int right = lower_ ? smaller(right_, band + band_rows) : right_;

    Fragment along = load(v.x, first, v.head, wants_dots ? v.end : 0);
    along.for_each(first, [&](T& entry, int i) {
      entry = v.entry(i, i > v.head && i < v.end ? entry : T{0});
    });
    Fragment sums{};
    SHOAL_UNROLL(1)
    for (int strip = left_; strip < right; strip += groups * columns) {
      Fragment loaded[columns];
      T weights[columns];
      unrolled<columns>([&](int c) {
        const int j = strip + c * groups + own;
        loaded[c] = load(a_.column(smaller(j, right - 1)), first, lower_ ? j : submatrix_.first_row,
                         j < right ? bottom_ : 0);
        weights[c] = wants_sums ? v.load(j) : T{0};
      });
      unrolled<columns>([&](int c) {
        const int j = strip + c * groups + own;
        if (at_edge || (lower_ && strip + groups * columns > band)) trim(loaded[c], first, j);
        const T weight = v.entry(j, weights[c]);
        if (wants_sums) {
          unrolled<depth>(
              [&](int p) { sums.at[p] = add_multiple(weight, loaded[c].at[p], sums.at[p]); });
        }
        if (!wants_dots) return;
        T dot{0};
        unrolled<depth>([&](int p) { dot = dot + add_dot(loaded[c].at[p], along.at[p], T{0}); });
        overlap = multiply_add(conj(dot), weight, overlap);
        dot = scalar_sum(group(), dot);
        if (group().rank() == 0 && j < right) dots_[j - left_] = dots_[j - left_] + dot;
      });
    }
    if (wants_sums) store_sums(sums, band);
  }

  SHOAL_DEVICE void store_sums(const Fragment& own, int band) const {
    Packet<T>* const kept = packets(sums_ + team_.rank() / sharers * band_rows);
    unrolled<depth>([&](int p) { kept[p * sharers + group().rank()] = own.at[p]; });
    team_.sync();
    T* const sums = columns_of<T>(submatrix_.sums, item_).column(across_);
    for_lanes(team_, 0, smaller(bottom_ - band, +band_rows), [&](int i) {
      T sum{0};
      unrolled<groups>([&](int g) { sum = sum + sums_[g * band_rows + i]; });
      sums[band + i] = sum;
    });
    team_.sync();
  }

  const Team& team_;
  const Submatrix& submatrix_;
  std::int64_t item_;
  MatrixView<T, Memory::device> a_;
  bool lower_;
  int down_;
  int across_;
  int top_;
  int bottom_;
  int left_;
  int right_;
  T* sums_;
  T* dots_;
};

}  // namespace shoal::reduction
