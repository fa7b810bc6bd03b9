// Moves matrices of any shape between callers' arrays and padded ones, with neighbouring lanes on
// neighbouring addresses.
#pragma once

#include "linalg/blocks/lines.hpp"
#include "linalg/blocks/scaling.hpp"

namespace shoal {

/// `use(i, j, load(i, j))` for each entry of one matrix. Neighbouring lanes take neighbours in a
/// row if `by_rows`, else in a column.
template <class Team, class Load, class Use>
SHOAL_DEVICE void for_each_entry(const Team& team, int rows, int cols, bool by_rows,
                                 const Load& load, const Use& use) {
  constexpr int depth = Team::kind == TeamKind::lane ? 1 : 4;
  const int length = larger(by_rows ? cols : rows, 1);
  const int lines = rows == 0 || cols == 0 ? 0 : rows + cols - length;
  const int lines_a_step = team.size() / length;
  const int rest = team.size() % length;
  int line = team.rank() / length;
  int along = team.rank() % length;
  SHOAL_UNROLL(1)
  while (line < lines) {
    int i[depth];
    int j[depth];
    std::remove_cvref_t<decltype(load(0, 0))> loaded[depth] = {};
    unrolled<depth>([&](int u) {
      i[u] = by_rows ? line : along;
      j[u] = by_rows ? along : line;
      if (i[u] < rows && j[u] < cols) loaded[u] = load(i[u], j[u]);
      along += rest;
      line += lines_a_step + (along >= length ? 1 : 0);
      if (along >= length) along -= length;
    });
    unrolled<depth>([&](int u) {
      if (i[u] < rows && j[u] < cols) use(i[u], j[u], loaded[u]);
    });
  }
}

/// The same for the matrices of a crew: `use(k, i, j, load(k, i, j))`, where k counts its teams.
/// It leaves out the entries above the diagonal if `Lower`. A lane keeps its (i, j) from one
/// matrix to the next, so that its addresses are mere sums.
template <bool Lower = false, class Lanes, class Load, class Use>
SHOAL_DEVICE void for_each_entry(const Crew<Lanes>& crew, int rows, int cols, bool by_rows,
                                 const Load& load, const Use& use) {
  if constexpr (Lanes::kind == TeamKind::lane) {
    for (int j = 0; j < cols; ++j) {
      for (int i = Lower ? j : 0; i < rows; ++i) use(0, i, j, load(0, i, j));
    }
  } else {
    const unsigned entries = rows * cols;
    const unsigned lanes = crew.lanes.size();
    const unsigned length = by_rows ? cols : rows;
    // Where a matrix has fewer entries than there are lanes, these take several at a time.
    const auto at_a_time = static_cast<int>(larger(lanes / entries, 1U));
    const auto start = static_cast<int>(at_a_time > 1 ? crew.lanes.rank() / entries : 0);
    if (start >= at_a_time) return;
    SHOAL_UNROLL(1)
    for (unsigned entry = crew.lanes.rank() - start * entries; entry < entries; entry += lanes) {
      const auto i = static_cast<int>(by_rows ? entry / length : entry % length);
      const auto j = static_cast<int>(by_rows ? entry % length : entry / length);
      pipelined<Lanes, 8>(
          start, Lower && i < j ? 0 : crew.count, at_a_time, [&](int k) { return load(k, i, j); },
          [&](int k, auto value) { use(k, i, j, value); });
    }
  }
}

/// Writes the zeros that pad the first `cols` columns.
template <class Team, class View>
SHOAL_DEVICE void clear_padding(const Team& team, const View& a, int rows, int cols) {
  using T = typename View::Scalar;
  const int end = packets_in<T>(rows) * packet_size<T>;
  if (end == rows) return;
  for_lanes(team, 0, cols, [&](int j) {
    unrolled<packet_size<T> - 1>([&](int u) {
      if (rows + u < end) a(rows + u, j) = T{0};
    });
  });
}

/// Makes `a` a padded copy of `source`, and syncs.
template <class Team, class View, class Source>
SHOAL_DEVICE void load_padded(const Team& team, const View& a, int rows, int cols,
                              const Source& source) {
  for_each_entry(team, rows, cols, source.by_rows(), source,
                 [&](int i, int j, auto value) { a(i, j) = value; });
  clear_padding(team, a, rows, cols);
  team.sync();
}

/// out(i, j) = entry(i, j), in the order that suits `out`.
template <class Team, class T, class Entry>
SHOAL_DEVICE void store_entries(const Team& team, const StridedView<T>& out, int rows, int cols,
                                const Entry& entry) {
  for_each_entry(team, rows, cols, out.by_rows(), entry,
                 [&](int i, int j, T value) { out(i, j) = value; });
}

struct Screening {
  bool finite;
  int exponent;  ///< undoes the scaling
};

/// Screens a padded matrix and scales it so that its norms are in range. The caller syncs before.
template <class Team, class View>
SHOAL_DEVICE Screening screen_and_scale(const Team& team, const View& a, int rows, int cols) {
  using T = typename View::Scalar;
  using R = Real<T>;
  const int length = packets_in<T>(rows);
  R peak = 0;
  R zero_if_finite = 0;
  share_columns<View>(team, 0, cols, length, [&](const auto& line) {
    line.template steps<packet_depth<Team>>(
        0, length, [&](int p) { return packets(a.column(line.index))[p]; },
        [&](int, const Packet<T>& packet) {
          unrolled<packet_size<T>>([&](int u) {
            peak = larger(peak, abs_max(packet.at[u]));
            zero_if_finite += real(packet.at[u]) * 0;
            if (is_complex_v<T>) zero_if_finite += imag(packet.at[u]) * 0;
          });
        });
  });
  peak = team_max(team, zero_if_finite == 0 ? peak : static_cast<R>(INFINITY));
  team.sync();
  if (!is_finite(peak)) return {false, 0};
  const int excess = excess_exponent(peak, summable_exponent<R>);
  if (excess != 0) {
    const R factor = power_of_two<R>(-excess);
    fill_columns(team, a, rows, 0, cols, [&](int p, int j) {
      const Packet<T> packet = packets(a.column(j))[p];
      return make_packet<T>([&](int u) { return packet.at[u] * factor; });
    });
    team.sync();
  }
  return {true, excess};
}

}  // namespace shoal
