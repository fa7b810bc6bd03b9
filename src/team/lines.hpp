// Distributes the *lines* of a matrix, its rows or its columns, over a team. Where they are few and
// long, several lanes, its *sharers*, split each line.
#pragma once

#include "team/packets.hpp"

namespace shoal {

/// One line, and the lanes that split it. In global memory they interleave, so that their accesses
/// coalesce. In shared memory each takes a contiguous range, so that its offsets are constants.
template <class Sharers, Memory Where>
struct Line {
  Sharers sharers;
  int index;      ///< always in range
  bool active;    ///< if not, these lanes only take part in the reductions
  int shift = 0;  ///< log2 of the number of sharers

  [[nodiscard]] SHOAL_DEVICE bool leads() const { return active && sharers.rank() == 0; }

  /// `use(i, load(i))` for this lane's part of [begin, end).
  template <int Depth, class Load, class Use>
  SHOAL_DEVICE void steps(int begin, int end, const Load& load, const Use& use) const {
    if (Where == Memory::on_chip && shift > 0) {
      // Ranges of odd length start in different banks.
      const int stretch = ((end - begin + sharers.size() - 1) >> shift) | 1;
      begin += sharers.rank() * stretch;
      end = smaller(end, begin + stretch);
    }
    const bool turns = Where == Memory::device;
    pipelined<Sharers, Depth>(begin + (turns ? sharers.rank() : 0), active ? end : 0,
                              turns ? sharers.size() : 1, load, use);
  }
};

/// All the lanes of a small team, or of a warp, interleaved along one line.
template <concepts::Team Team>
SHOAL_DEVICE Line<Team, Memory::device> as_one_line(const Team& team) {
  return {team, 0, true};
}

/// One step of a butterfly sum over a line's lanes: adds the value of lane `rank() ^ distance`.
template <class Sharers, class T>
SHOAL_DEVICE T add_partner([[maybe_unused]] const Sharers& sharers, T value,
                           [[maybe_unused]] int distance) {
  if constexpr (Sharers::kind == TeamKind::lane) {
    return value;
  } else if constexpr (is_complex_v<T>) {
    return value + T{sharers.exchange(value.re, distance), sharers.exchange(value.im, distance)};
  } else {
    return value + sharers.exchange(value, distance);
  }
}

/// Sums each of `values` over a line's lanes, which all get the sums. The shuffles overlap.
template <class Sharers, class T, int Count>
SHOAL_DEVICE void sum_each(const Sharers& sharers, T (&values)[Count]) {
  SHOAL_UNROLL(1)
  for (int distance = 1; distance < sharers.size(); distance *= 2) {
    unrolled<Count>([&](int k) { values[k] = add_partner(sharers, values[k], distance); });
  }
}

/// How many packets a lane loads ahead.
template <concepts::Team Team>
inline constexpr int packet_depth = Team::kind == TeamKind::block ? 4 : 2;

/// Calls `body(line)` for each line in [begin, end), and does not sync. In a thread block a line of
/// `length` steps gets at least 2^MinShift lanes, and spare lanes get a line that is not `active`.
/// In a smaller team a line gets one lane.
template <Memory Where, int MinShift = 0, concepts::Team Team, class Body>
SHOAL_DEVICE void share_lines(const Team& team, int begin, int end, [[maybe_unused]] int length,
                              const Body& body) {
  if constexpr (Team::kind != TeamKind::block) {
    for_lanes(team, begin, end, [&](int index) { body(Line<LaneTeam, Where>{{}, index, true}); });
  } else {
    constexpr int steps_worth_a_lane = Where == Memory::on_chip ? 6 : 2;
    const int warp = team.warp().size();
    const int count = larger(end - begin, 1);
    int shift = 0;
    int group = team.rank();
    if (MinShift > 0 || (2 * count <= team.size() && length >= 2 * steps_worth_a_lane)) {
      shift = larger(highest_bit(team.size()) - highest_bit(count), 0);
      if (count << shift > team.size()) --shift;
      shift = smaller(shift, highest_bit(larger(smaller(length / steps_worth_a_lane, warp), 1)));
      shift = larger(shift, MinShift);
      group >>= shift;
      if (shift < 3) {
        // Shared memory serves packets to eight lanes at a time. Giving them lines that are 2^shift
        // apart avoids bank conflicts.
        const int turned = (group & 7) << shift;
        group = (group & ~7) | (turned & 7) | turned >> 3;
      }
    }
    const auto sharers = team.split(1 << shift);
    const int before_warp = (team.rank() & -warp) >> shift;
    SHOAL_UNROLL(1)
    for (int base = begin; base + before_warp < end; base += team.size() >> shift) {
      body(Line<decltype(team.split(1)), Where>{sharers, smaller(base + group, end - 1),
                                                base + group < end, shift});
    }
  }
}

/// The same for columns of `length` packets.
template <class View, concepts::Team Team, class Body>
SHOAL_DEVICE void share_columns(const Team& team, int begin, int end, int length,
                                const Body& body) {
  share_lines<View::memory, View::memory == Memory::device ? 2 : 0>(team, begin, end, length, body);
}

/// Sets packet p of column j to `value(p, j)`, in columns [begin, end) of `a`. Does not sync.
template <concepts::Team Team, class View, class Value>
SHOAL_DEVICE void fill_columns(const Team& team, const View& a, int rows, int begin, int end,
                               const Value& value) {
  using T = typename View::Scalar;
  for_steps(team, begin, end, [&](int j) {
    for_lanes(team, 0, packets_in<T>(rows), [&](int p) { set_packet(a, rows, p, j, value(p, j)); });
  });
}

}  // namespace shoal
