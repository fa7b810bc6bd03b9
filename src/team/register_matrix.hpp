// A matrix in the registers of a team, dealt out cyclically over a grid of lanes as in
// ScaLAPACK.
//
// Each lane has a tile of *slots*. A factorization runs through the columns' slots in unrolled
// *phases*, and within a phase through the lanes in a loop, so that every register has a constant
// index. The matrix ends in the last slot of the last lane. A smaller one thus skips the first
// phases, and its padding, which has negative indices, looks like lines that are already finished.
// The further rows of a tall matrix are in slots below those, and end in zeros.
#pragma once

#include <array>

#include "platform/warp.hpp"
#include "team/lines.hpp"
#include "team/register_tile.hpp"

namespace shoal {

/// The rows or the columns of a matrix, as one lane has them.
struct Axis {
  int lane;
  int lanes;  ///< a power of two
  int start;  ///< the index in the first lane's first slot

  [[nodiscard]] SHOAL_DEVICE int index(int slot) const { return start + lane + slot * lanes; }
  [[nodiscard]] SHOAL_DEVICE int lane_of(int index) const { return (index - start) & (lanes - 1); }
};

/// The array of `entry(0)`, `entry(1)`, ...
template <int N, class Entry>
SHOAL_DEVICE auto slots_of(const Entry& entry) {
  std::array<decltype(entry(0)), N> line;
  unrolled<N>([&](int slot) { line[slot] = entry(slot); });
  return line;
}

/// A row or a column on its way between lanes, in shared memory. A lane's slots move as packets.
template <class T, int Slots>
struct Relay {
  using Line = std::array<T, Slots>;
  static constexpr int size = packet_size<T>;
  static constexpr int count = (Slots + size - 1) / size;

  Packet<T>* own;  ///< this lane's first packet
  int lanes;

  /// The relay of that `number` in `memory`, for the lanes along `axis`.
  static SHOAL_DEVICE Relay of(T* memory, int number, const Axis& axis) {
    return {packets(memory) + (number * count * axis.lanes + axis.lane), axis.lanes};
  }

  /// Writes the packets that have slots from `first` on.
  SHOAL_DEVICE void put(const Line& line, int first) const {
    unrolled<count>([&](int p) {
      if (p < first / size) return;
      const int place = p * lanes;
      own[place] = make_packet<T>([&](int u) { return line[smaller(p * size + u, Slots - 1)]; });
    });
  }

  /// Reads them, as the lane wrote them that is `ahead` of this one.
  [[nodiscard]] SHOAL_DEVICE Line get(int first, int ahead = 0) const {
    Line line{};
    unrolled<count>([&](int p) {
      if (p < first / size) return;
      const Packet<T> packet = own[p * lanes + ahead];
      unrolled<size>([&](int u) {
        if (p * size + u < Slots) line[p * size + u] = packet.at[u];
      });
    });
    return line;
  }
};

/// The lanes of a column are neighbours in one warp.
template <class T, RegisterTile Tile, concepts::Team Team>
class RegisterMatrix {
 public:
  using Scalar = T;
  static constexpr RegisterTile tile = Tile;
  static constexpr bool staged = Tile.staged;
  static constexpr int height = Tile.rows + Tile.below;
  static constexpr int width = Tile.cols;
  using Row = std::array<T, width>;
  using Column = std::array<T, height>;

  const Team& team;
  Axis rows;
  Axis cols;
  std::array<Row, height> at;

  /// For a matrix of order n, and a team of `Tile.lanes(col_lanes)`. The slots are not yet set.
  SHOAL_DEVICE RegisterMatrix(const Team& lanes, int col_lanes, int n)
      : team(lanes),
        rows{lanes.rank() & (Tile.ratio() * col_lanes - 1), Tile.ratio() * col_lanes,
             n - width * col_lanes},
        cols{lanes.rank() >> highest_bit(rows.lanes), col_lanes, rows.start} {}

  /// The slot of the rows that the diagonal crosses in a phase.
  static constexpr SHOAL_DEVICE int top(int phase) { return phase / Tile.ratio(); }

  /// Whether slot r has a row from i on, for an i that is in the slot `top(phase)` or just after.
  /// With `Shift`, i may be one further.
  template <int Shift = 0>
  [[nodiscard]] SHOAL_DEVICE bool has_row_from(int i, int r, int phase) const {
    return r > top(phase) + Shift || (r >= top(phase) && rows.index(r) >= i);
  }

  /// The same for the column in slot c.
  template <int Shift = 0>
  [[nodiscard]] SHOAL_DEVICE bool has_column_from(int j, int c, int phase) const {
    return c > phase + Shift || (c >= phase && cols.index(c) >= j);
  }

  /// Calls `body(r, c)` for the slots that are in use in a phase.
  template <class Body>
  static SHOAL_DEVICE void for_slots(int phase, const Body& body) {
    unrolled<height>([&](int r) {
      unrolled<width>([&](int c) {
        if (r >= top(phase) && c >= phase) body(r, c);
      });
    });
  }

  /// Sets each slot to `entry(i, j)`. Padding repeats the first row or column.
  template <class Entry>
  SHOAL_DEVICE void fill(const Entry& entry) {
    for_slots(0, [&](int r, int c) {
      at[r][c] = entry(larger(rows.index(r), 0), larger(cols.index(c), 0));
    });
  }

  SHOAL_DEVICE void set_identity() {
    for_slots(0, [&](int r, int c) {
      at[r][c] = T{r == top(c) && rows.index(r) == cols.index(c) ? Real<T>{1} : Real<T>{0}};
    });
  }

  /// Writes this lane's entries of the column in slot c to `a`, from the slots [begin, end).
  template <class View>
  SHOAL_DEVICE void store_column(const View& a, int c, int begin = 0, int end = height) const {
    unrolled<height>([&](int r) {
      if (r >= begin && r < end && (rows.index(r) | cols.index(c)) >= 0)
        a(rows.index(r), cols.index(c)) = at[r][c];
    });
  }

  template <class View>
  SHOAL_DEVICE void store(const View& a) const {
    unrolled<width>([&](int c) { store_column(a, c); });
  }

  [[nodiscard]] SHOAL_DEVICE Column column(int c) const {
    return slots_of<height>([&](int r) { return at[r][c]; });
  }

  /// Calls `body(k)` for each column k of a phase that is below `end`: in order, or `Backward`.
  template <bool Backward = false, class Body>
  SHOAL_DEVICE void for_steps(int phase, int end, const Body& body) const {
    const int first = larger(cols.start + phase * cols.lanes, 0);
    const int last = smaller(cols.start + (phase + 1) * cols.lanes, end) - 1;
    SHOAL_UNROLL(1)
    for (int k = Backward ? last : first; Backward ? k >= first : k <= last; k += Backward ? -1 : 1)
      body(k);
  }

  [[nodiscard]] SHOAL_DEVICE int teams_in_warp() const {
    return larger(Warp().size() >> highest_bit(team.size()), 1);
  }

  /// The `value` of a lane of this column.
  template <class V>
  [[nodiscard]] SHOAL_DEVICE V from_lane(int lane, V value) const {
    const auto fetch = [&](auto part) { return Warp().exchange(part, lane ^ rows.lane); };
    if constexpr (is_complex_v<V>) {
      return {fetch(value.re), fetch(value.im)};
    } else {
      return fetch(value);
    }
  }

  /// Calls `level(distance)` for each level of a butterfly over the lanes of a column. For code
  /// that is `Rare`, in a short loop.
  template <bool Rare = false, class Level>
  SHOAL_DEVICE void for_levels(const Level& level) const {
    [[maybe_unused]] constexpr int copies = Rare ? 1 : 5;
    SHOAL_UNROLL(copies)
    for (int distance = 1; distance < Tile.most_row_lanes(); distance *= 2) {
      if (distance >= Tile.ratio() && distance >= rows.lanes) break;
      level(distance);
    }
  }

  template <bool Rare = false, class R>
  [[nodiscard]] SHOAL_DEVICE R column_sum(R value) const {
    for_levels<Rare>([&](int distance) { value = add_partner(Warp(), value, distance); });
    return value;
  }

  template <bool Rare = false, class R>
  [[nodiscard]] SHOAL_DEVICE R column_max(R value) const {
    for_levels<Rare>(
        [&](int distance) { value = larger(value, Warp().exchange(value, distance)); });
    return value;
  }

  /// Sums the slots from `first` on over the lanes of each column, which all get the sums.
  template <bool Rare = false, class V>
  SHOAL_DEVICE void sum_columns(std::array<V, width>& sums, int first) const {
    for_levels<Rare>([&](int distance) {
      unrolled<width>([&](int c) {
        if (c >= first) sums[c] = add_partner(Warp(), sums[c], distance);
      });
    });
  }

  /// The same over the lanes of each row, for a team of whole warps. `relays` has room for a column
  /// for each warp. A team of several syncs, and must sync again before the next call.
  SHOAL_DEVICE void sum_rows(Column& sums, int first, T* relays) const {
    const Warp warp;
    const auto add = [&](const auto& entry) {
      unrolled<height>([&](int r) {
        if (r >= first) sums[r] = entry(r);
      });
    };
    SHOAL_UNROLL(1)
    for (int distance = rows.lanes; distance < smaller(warp.size(), team.size()); distance *= 2)
      add([&](int r) { return add_partner(warp, sums[r], distance); });
    const int warps = team.size() / warp.size();
    if (warps <= 1) return;
    const auto relay = [&](int number) { return Relay<T, height>::of(relays, number, rows); };
    if (warp.rank() < rows.lanes) relay(team.rank() / warp.size()).put(sums, first);
    team.sync();
    sums = {};
    SHOAL_UNROLL(1)
    for (int number = 0; number < warps; number += 2) {
      const Column even = relay(number).get(first);
      const Column odd = relay(number + 1).get(first);
      add([&](int r) { return sums[r] + (even[r] + odd[r]); });
    }
  }
};

}  // namespace shoal
