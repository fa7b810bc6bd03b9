// One block's share of a pass: partial sums of a v, a^H v or both (gemv, hemv), from one read.
#pragma once

#include "linalg/reduction/pass_reflector.hpp"
#include "team/totals.hpp"

namespace shoal::reduction {

/// The columns that a pass must read from the matrix, even if the block holds them.
struct Stale {
  bool all;
  int column = -1;
};

/// The warps take a band's units in turn. A lane has the same rows in each, so it keeps its sums of
/// a v in registers. Lines that are done are multiplied too, by zeros: they are finite, even while
/// they are being written.
template <class T, concepts::Team Team>
class Pass {
 public:
  SHOAL_DEVICE Pass(const Team& team, const PanelJob& job, const Step& step, const Place& place,
                    Stale stale)
      : team_(team),
        job_(job),
        step_(step),
        place_(place),
        stale_(stale),
        source_(Source<T>::of(job, step, place.item)),
        wants_dots_(step.side == Side::left),
        wants_sums_(step.side == Side::right || job.is_on_both_sides()),
        own_(reinterpret_cast<T*>(place.on_chip + warp_index() * pass_warp_bytes)) {}

  /// With `upwards` it goes through its units in reverse. If that alternates, each pass starts with
  /// what the last one left in the cache.
  SHOAL_DEVICE void run(bool upwards) {
    direction_ = upwards ? -1 : 1;
    int bands = place_.end_band - place_.first_band;
    enter(upwards ? place_.end_band - 1 : place_.first_band);
    const auto v = PassReflector<T>::of(team_, job_, source_, place_.item);
    multiply_factors(team_, job_, step_, v, place_);
    T overlap{0};
    SHOAL_UNROLL(1)
    for (; bands > 0; --bands) {
      const int band = band_;
      if (count_ > 0 || wants_sums_) multiply_band(v);
      if (bands > 1) enter(band + direction_);
      if (wants_sums_) add_up_sums(band, overlap);
      if (wants_sums_ && bands > 1) team_.sync();
    }
    if (job_.is_on_both_sides() && team_.rank() == team_.size() - 1)
      job_.overlaps.view<T>(place_.item)(0, place_.part) = overlap;
  }

 private:
  static constexpr bool alone = Team::kind == TeamKind::lane;
  static constexpr int size = packet_size<T>;
  static constexpr int cols = Bands::unit_cols;
  static constexpr int band_rows = Bands::bytes / sizeof(T);
  static constexpr int band_packets = Bands::bytes / packet_bytes;
  /// The most packets of a lane in a column.
  static constexpr int depth = alone ? band_packets : band_packets / 32;
  /// The units whose entries of v a warp fetches at once, one for each lane.
  static constexpr int ahead = 32 / cols;

  struct Fragment {
    Packet<T> at[depth];
  };

  [[nodiscard]] SHOAL_DEVICE auto warp() const { return nearby(team_); }
  [[nodiscard]] SHOAL_DEVICE int warp_index() const { return team_.rank() / warp().size(); }
  [[nodiscard]] SHOAL_DEVICE int warps() const { return team_.size() / warp().size(); }
  [[nodiscard]] SHOAL_DEVICE int top_of(int band) const {
    return job_.bands.top + band * band_rows;
  }

  /// `body(p, place)` for the lane's packet p, which has that place in a band.
  template <class Body>
  SHOAL_DEVICE void for_packets(const Body& body) const {
    SHOAL_UNROLL(2)
    for (int p = 0; p < depth; ++p) {
      if (p * warp().size() < band_packets) body(p, p * warp().size() + warp().rank());
    }
  }

  /// Finds the warp's units in a band, and starts the loads of x for them.
  SHOAL_DEVICE void enter(int band) {
    const Bands& bands = job_.bands;
    const int start = bands.start(band);
    const int shift = highest_bit(warps());
    // Without the gaps, the block's units count from zero, and a warp has one in each round.
    const int zero = place_.begin + bands.gap * (band - place_.first_band);
    const int from = larger(start, place_.begin) - zero - warp_index();
    const int to = smaller(start + bands.units(band), place_.end) - zero - warp_index();
    const int first_round = (from + warps() - 1) >> shift;
    const int last_round = (to - 1) >> shift;
    const int round = direction_ > 0 ? first_round : last_round;
    band_ = band;
    count_ = last_round + 1 - first_round;
    column_ = bands.left + cols * ((round << shift) + warp_index() + zero - start);
    turn_ = warp_index() * ((bands.share + warps() - 1) >> shift) + round;
    const int first = wants_dots_ ? top_of(band) : -band_rows;
    const int column = column_ahead(warp().rank());
    place_.catch_up(job_);
    for_packets(
        [&](int p, int place) { along_.at[p] = source_.packet(source_.x, first + place * size); });
    if constexpr (!alone) weight_ = source_.load(column);
  }

  [[nodiscard]] SHOAL_DEVICE int column_ahead(int k) const {
    return column_ + k / cols * direction_ * cols * warps() + k % cols;
  }

  /// Puts v's entries for the warp's next units on chip.
  SHOAL_DEVICE void stage_weights(const PassReflector<T>& v, bool is_loaded) const {
    warp().sync();
    for_lanes(warp(), 0, ahead * cols, [&](int k) {
      const int j = column_ahead(k);
      own_[k] = v.entry(j, is_loaded ? weight_ : v.load(j));
    });
    warp().sync();
  }

  SHOAL_DEVICE void multiply_band(const PassReflector<T>& v) {
    const int top = top_of(band_);
    for_packets([&](int p, int place) {
      along_.at[p] = make_packet<T>(
          [&](int u) { return v.entry(top + place * size + u, along_.at[p].at[u]); });
    });
    const auto partial = columns_of<T>(
        job_.half(job_.is_hermitian() ? Side::left : Side::right).factor, place_.item);
    T* const dots = partial.column(band_ - job_.bands.count);
    Fragment sums{};
    for_steps(team_, 0, count_, [&](int done) {
      if (wants_sums_ && done % ahead == 0) stage_weights(v, !alone && done == 0);
      Fragment unit[cols];
      fetch(unit, top);
      if (wants_sums_) add_sums(unit, own_ + done % ahead * cols, sums);
      if (wants_dots_) store_dots(unit, dots);
      column_ += direction_ * cols * warps();
      turn_ += direction_;
    });
    if (!wants_sums_) return;
    warp().sync();
    T overlap{0};
    for_packets([&](int p, int place) {
      packets(own_)[place] = sums.at[p];
      overlap = add_dot(along_.at[p], sums.at[p], overlap);
    });
    if (job_.is_on_both_sides()) overlap = scalar_sum(warp(), overlap);
    if (warp().rank() == 0) own_[band_rows] = overlap;
  }

  /// The units that are held are spread evenly over each warp's rounds, so that reads from the two
  /// memories overlap.
  SHOAL_DEVICE void fetch(Fragment (&unit)[cols], int top) const {
    const int slot = (turn_ * job_.held) >> 16;
    const bool is_held = ((turn_ + 1) * job_.held) >> 16 > slot;
    auto* const held = reinterpret_cast<Packet<T>*>(place_.on_chip + job_.held_offset) +
                       slot * (cols * band_packets);
    const auto for_all = [&](const auto& body) {
      unrolled<cols>(
          [&](int c) { for_packets([&](int p, int place) { body(unit[c].at[p], c, place); }); });
    };
    if (is_held && !stale_.all && (stale_.column & -cols) != column_) {
      for_all([&](Packet<T>& to, int c, int place) { to = held[c * band_packets + place]; });
      return;
    }
    const Matrices& matrix = job_.half(Side::left).a;
    const auto a = columns_of<T>(matrix, place_.item);
    if (top >= (job_.is_hermitian() ? column_ + cols : job_.first_row) &&
        top + band_rows <= matrix.rows && column_ + cols <= matrix.cols) {
      for_all([&](Packet<T>& to, int c, int place) {
        to = packets(a.column(column_ + c) + top)[place];
      });
    } else {
      const auto rows_of = [&](int j) {
        return Source<T>{nullptr, job_.is_hermitian() ? j : job_.first_row,
                         j < matrix.cols ? matrix.rows : 0};
      };
      for_all([&](Packet<T>& to, int c, int place) {
        const int j = column_ + c;
        to = rows_of(j).packet(a.column(smaller(j, matrix.cols - 1)), top + place * size);
      });
      for_all([&](Packet<T>& to, int c, int place) {
        trim(to, rows_of(column_ + c), top + place * size);
      });
    }
    if (is_held)
      for_all([&](Packet<T>& from, int c, int place) { held[c * band_packets + place] = from; });
  }

  /// Zeros what a packet from row i on has outside `rows`. A Hermitian matrix keeps half of its
  /// diagonal, which both products count.
  SHOAL_DEVICE void trim(Packet<T>& packet, const Source<T>& rows, int i) const {
    unrolled<size>([&](int u) {
      if (job_.is_hermitian() && i + u == rows.head) packet.at[u] = T{real(packet.at[u]) / 2};
      if (!rows.has(i + u)) packet.at[u] = T{0};
    });
  }

  SHOAL_DEVICE void add_sums(const Fragment (&unit)[cols], const T* weights, Fragment& sums) const {
    unrolled<cols / size>([&](int q) {
      const Packet<T> some = packets(weights)[q];
      unrolled<size>([&](int u) {
        for_packets([&](int p, int) {
          sums.at[p] = add_multiple(some.at[u], unit[q * size + u].at[p], sums.at[p]);
        });
      });
    });
  }

  SHOAL_DEVICE void store_dots(const Fragment (&unit)[cols], T* dots) const {
    T own[cols] = {};
    unrolled<cols>([&](int c) {
      for_packets([&](int p, int) {
        // A thread's running sum would be long, and would lose digits.
        own[c] = alone ? own[c] + add_dot(unit[c].at[p], along_.at[p], T{0})
                       : add_dot(unit[c].at[p], along_.at[p], own[c]);
      });
    });
    const int count = smaller(job_.half(Side::left).a.cols - column_, +cols);
    if constexpr (alone) {
      for (int c = 0; c < count; ++c) dots[column_ + c] = own[c];
    } else {
      const T total = totals(warp(), own);
      if (warp().rank() < count) dots[column_ + warp().rank()] = total;
    }
  }

  /// Stores the block's sums of a v for a band. The last lane adds to its `overlap`.
  SHOAL_DEVICE void add_up_sums(int band, T& overlap) const {
    const Half& left = job_.half(Side::left);
    const int later_bands = job_.is_hermitian() ? job_.bands.count - band : 0;
    T* const sums = columns_of<T>(left.factor, place_.item)
                        .column(job_.bands.first_part(band) - place_.part - 1 - later_bands);
    const auto total = [&](int i) {
      T sum{0};
      SHOAL_UNROLL(4)
      for (int w = 0; w < warps(); ++w) {
        // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): an offset on chip
        sum = sum + reinterpret_cast<const T*>(place_.on_chip + w * pass_warp_bytes)[i];
      }
      return sum;
    };
    const int top = top_of(band);
    team_.sync();
    for_lanes(team_, larger(top, job_.first_row), smaller(top + band_rows, left.a.rows),
              [&](int i) { sums[i] = total(i - top); });
    if (team_.rank() == team_.size() - 1) overlap = overlap + total(band_rows);
  }

  const Team& team_;
  const PanelJob& job_;
  Step step_;
  const Place& place_;
  Stale stale_;
  Source<T> source_;
  bool wants_dots_;
  bool wants_sums_;
  T* own_;  ///< the warp's memory on chip
  int direction_ = 1;

  // The warp's next unit, and how many it has in this band.
  int band_ = 0;
  int count_ = 0;
  int column_ = 0;
  int turn_ = 0;      ///< its place among the block's, taken warp by warp
  Fragment along_{};  ///< x in the lane's rows, and then v
  T weight_{};        ///< x in the lane's column of the first units
};

}  // namespace shoal::reduction
