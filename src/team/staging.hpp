// Coalesced copies of matrices of any shape between callers' arrays and padded ones.
#pragma once

#include "team/lines.hpp"
#include "team/scaling.hpp"

namespace shoal {

/// `pipelined` for global memory: the loads of the last, partial round are issued together too.
template <int Depth, class Load, class Use>
SHOAL_DEVICE void in_flight(int begin, int end, int step, const Load& load, const Use& use) {
  SHOAL_UNROLL(1)
  for (int i = begin; i < end; i += Depth * step) {
    std::remove_cvref_t<decltype(load(0))> loaded[Depth] = {};
    unrolled<Depth>([&](int u) {
      if (u == 0 || i + u * step < end) loaded[u] = load(i + u * step);
    });
    unrolled<Depth>([&](int u) {
      if (u == 0 || i + u * step < end) use(i + u * step, loaded[u]);
    });
  }
}

/// Distributes the entries of lines of some `length`. `visit(along, first, step)` is to handle
/// entry `along` of lines first, first + step, ...: a lane keeps its position from line to line, so
/// that each address costs one addition. Where lines are short, the team takes several at a time.
template <concepts::Team Team, class Visit>
SHOAL_DEVICE void share_entries(const Team& team, int length, const Visit& visit) {
  const auto size = static_cast<unsigned>(team.size());
  const auto at_a_time = static_cast<int>(larger(size / length, 1U));
  const auto first =
      static_cast<int>(at_a_time > 1 ? static_cast<unsigned>(team.rank()) / length : 0);
  SHOAL_UNROLL(1)
  for (int along = first < at_a_time ? team.rank() - first * length : length; along < length;
       along += team.size()) {
    visit(along, first, at_a_time);
  }
}

/// `use(i, j, load(i, j))` for each entry of one matrix. Neighbouring lanes take neighbours in a
/// row if `by_rows`, else in a column.
template <int Depth, concepts::Team Team, class Load, class Use>
SHOAL_DEVICE void for_each_entry(const Team& team, int rows, int cols, bool by_rows,
                                 const Load& load, const Use& use) {
  if (rows == 0 || cols == 0) return;
  const int down = by_rows ? 1 : 0;
  const int across = 1 - down;
  const int lines = by_rows ? rows : cols;
  if constexpr (Team::kind == TeamKind::lane) {
    for (int line = 0; line < lines; ++line) {
      for (int along = 0; along < (by_rows ? cols : rows); ++along) {
        const int i = by_rows ? line : along;
        const int j = by_rows ? along : line;
        use(i, j, load(i, j));
      }
    }
  } else {
    share_entries(team, by_rows ? cols : rows, [&](int along, int first, int step) {
      const int i = along * across;
      const int j = along * down;
      in_flight<Depth>(
          first, lines, step, [&](int line) { return load(i + line * down, j + line * across); },
          [&](int line, auto value) { use(i + line * down, j + line * across, value); });
    });
  }
}

/// The same for the matrices of a crew: `use(k, i, j, load(k, i, j))`, where k counts its teams.
/// It leaves out the entries above the diagonal if `Lower`.
template <int Depth, bool Lower = false, concepts::Team Lanes, class Load, class Use>
SHOAL_DEVICE void for_each_entry(const Crew<Lanes>& crew, int rows, int cols, bool by_rows,
                                 const Load& load, const Use& use) {
  if constexpr (Lanes::kind == TeamKind::lane) {
    for (int j = 0; j < cols; ++j) {
      for (int i = Lower ? j : 0; i < rows; ++i) use(0, i, j, load(0, i, j));
    }
  } else {
    share_entries(crew.lanes, rows * cols, [&](unsigned entry, int first, int step) {
      const unsigned length = by_rows ? cols : rows;
      const auto i = static_cast<int>(by_rows ? entry / length : entry % length);
      const auto j = static_cast<int>(by_rows ? entry % length : entry / length);
      in_flight<Depth>(
          first, Lower && i < j ? 0 : crew.count, step, [&](int k) { return load(k, i, j); },
          [&](int k, auto value) { use(k, i, j, value); });
    });
  }
}

/// Writes entry (i, j) of a Hermitian matrix, conjugated first if asked, to both triangles of `a`.
/// A diagonal entry loses its imaginary part.
template <class View, class T>
SHOAL_DEVICE void set_mirrored(const View& a, int i, int j, T value, bool conjugate) {
  if (conjugate) value = conj(value);
  if (i == j) value = T{real(value)};
  a(j, i) = conj(value);
  a(i, j) = value;
}

/// Writes the zeros that pad the first `cols` columns. Does not sync.
template <concepts::Team Team, class View>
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
template <concepts::Team Team, class View, class Source>
SHOAL_DEVICE void load_padded(const Team& team, const View& a, int rows, int cols,
                              const Source& source) {
  for_each_entry<8>(team, rows, cols, source.by_rows(), source,
                    [&](int i, int j, auto value) { a(i, j) = value; });
  clear_padding(team, a, rows, cols);
  team.sync();
}

/// out(i, j) = entry(i, j), with coalesced stores. Does not sync.
template <concepts::Team Team, class T, class Entry>
SHOAL_DEVICE void store_entries(const Team& team, const StridedView<T>& out, int rows, int cols,
                                const Entry& entry) {
  for_each_entry<2>(team, rows, cols, out.by_rows(), entry,
                    [&](int i, int j, T value) { out(i, j) = value; });
}

/// The same for the matrices of a crew: `entry(k, i, j)` is that of its team k.
template <int Depth, concepts::Team Lanes, class Entry>
SHOAL_DEVICE void store_entries(const Crew<Lanes>& crew, const Output& output, int rows, int cols,
                                const Entry& entry) {
  using T = std::remove_cvref_t<decltype(entry(0, 0, 0))>;
  const StridedView<T> first = matrix_of<T>(output, crew.first);
  for_each_entry<Depth>(
      crew, rows, cols, first.by_rows(), entry,
      [&](int k, int i, int j, T value) { (&first(i, j))[k * output.batch_stride] = value; });
}

/// Checks the padded `a` for NaN and infinity and, if it is finite, scales it by 2^-exponent so
/// that its norms are in range. Every lane gets the result. The caller syncs before; it syncs
/// after.
template <concepts::Team Team, class View>
SHOAL_DEVICE Screening screen_and_scale(const Team& team, const View& a, int rows, int cols) {
  using T = typename View::Scalar;
  const int length = packets_in<T>(rows);
  Peak<T> peak;
  share_columns<View>(team, 0, cols, length, [&](const auto& line) {
    line.template steps<1>(
        0, length, [&](int p) { return packets(a.column(line.index))[p]; },
        [&](int, const Packet<T>& packet) {
          unrolled<packet_size<T>>([&](int u) { peak.add(packet.at[u]); });
        });
  });
  const Screening screening = peak.screening(team);
  team.sync();
  if (screening.exponent != 0) {
    const auto factor = power_of_two<Real<T>>(-screening.exponent);
    fill_columns(team, a, rows, 0, cols, [&](int p, int j) {
      const Packet<T> packet = packets(a.column(j))[p];
      return make_packet<T>([&](int u) { return packet.at[u] * factor; });
    });
    team.sync();
  }
  return screening;
}

}  // namespace shoal
