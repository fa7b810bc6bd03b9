// Shares the rows or columns of a matrix out among a team, several lanes to a line where the lines
// are few.
#pragma once

#include "linalg/blocks/packets.hpp"

namespace shoal {

/// One line, and the lanes that split its steps between them.
template <class Sharers>
struct Line {
  Sharers sharers;
  int index;    ///< always in range
  bool active;  ///< if not, these lanes only take part in the reductions

  [[nodiscard]] SHOAL_DEVICE bool leads() const { return active && sharers.rank() == 0; }

  /// `use(i, load(i))` for this lane's part of [begin, end).
  template <int Depth, class Load, class Use>
  SHOAL_DEVICE void steps(int begin, int end, const Load& load, const Use& use) const {
    pipelined<Sharers, Depth>(begin + sharers.rank(), active ? end : 0, sharers.size(), load, use);
  }
};

/// How many packets a lane loads ahead.
template <class Team>
inline constexpr int packet_depth = Team::kind == TeamKind::block ? 4 : 2;

/// Calls `body(line)` for each line in [begin, end). A line takes `length` steps, and at least
/// 2^MinShift lanes of a block.
template <int MinShift = 0, class Team, class Body>
SHOAL_DEVICE void share_lines(const Team& team, int begin, int end, [[maybe_unused]] int length,
                              const Body& body) {
  if constexpr (Team::kind == TeamKind::lane) {
    for_steps(team, begin, end, [&](int index) { body(Line<Team>{team, index, true}); });
  } else {
    const int count = larger(end - begin, 1);
    int shift = larger(highest_bit(team.size()) - highest_bit(count), 0);
    if (count << shift > team.size()) --shift;
    shift = smaller(shift, highest_bit(larger(smaller(length / 2, nearby(team).size()), 1)));
    shift = larger(shift, Team::kind == TeamKind::block ? MinShift : 0);
    int group = team.rank() >> shift;
    if (Team::kind == TeamKind::block && shift < 3) {
      // Eight lanes load packets at once. Lines as far apart as they have sharers use other banks.
      const int turned = (group & 7) << shift;
      group = (group & ~7) | (turned & 7) | turned >> 3;
    }
    const auto sharers = team.split(1 << shift);
    SHOAL_UNROLL(1)
    for (int base = begin; base < end; base += team.size() >> shift) {
      body(Line<decltype(team.split(1))>{sharers, smaller(base + group, end - 1),
                                         base + group < end});
    }
  }
}

/// The same for columns of `length` packets. In device memory the lanes of one read whole sectors.
template <class View, class Team, class Body>
SHOAL_DEVICE void share_columns(const Team& team, int begin, int end, int length,
                                const Body& body) {
  share_lines<View::memory == Memory::device ? 2 : 0>(team, begin, end, length, body);
}

/// Sets packet p of column j to `value(p, j)`, in columns [begin, end) of a matrix.
template <class Team, class View, class Value>
SHOAL_DEVICE void fill_columns(const Team& team, const View& a, int rows, int begin, int end,
                               const Value& value) {
  using T = typename View::Scalar;
  const int length = packets_in<T>(rows);
  share_columns<View>(team, begin, end, length, [&](const auto& line) {
    line.template steps<1>(
        0, length, [&](int p) { return value(p, line.index); },
        [&](int p, const Packet<T>& packet) { set_packet(a, rows, p, line.index, packet); });
  });
}

}  // namespace shoal
