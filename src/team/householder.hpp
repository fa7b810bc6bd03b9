// Householder reflectors H = I - tau v v^H for padded matrices (packets.hpp). Unlike those of
// reflector.hpp, v stores its leading 1, and zeros before it in its packet, so that H is applied in
// whole packets.
#pragma once

#include "team/lines.hpp"
#include "team/reflector.hpp"

namespace shoal {

/// larfg on a padded column: overwrites x[first, end) with v, where H^H x = beta e1, and zeroes the
/// entries before `first` in its packet. Lane 0 writes `tau` and `beta`. The caller syncs before
/// and after.
template <concepts::Team Team, class T>
SHOAL_DEVICE void make_padded_reflector(const Team& team, T* x, int first, int end, T& tau,
                                        Real<T>& beta) {
  using R = Real<T>;
  constexpr int size = packet_size<T>;
  const int head = packet_of<T>(first);
  const auto for_tail = [&](const auto& body) {
    for_lanes(team, head, packets_in<T>(end), [&](int p) {
      const Packet<T> packet = packets(x)[p];
      body(p, make_packet<T>([&](int u) { return p * size + u > first ? packet.at[u] : T{0}; }));
    });
  };
  const auto tail_square = [&](R scale) {
    R sum = 0;
    for_tail([&](int, const Packet<T>& packet) {
      unrolled<size>([&](int u) { sum += abs_squared(packet.at[u] * scale); });
    });
    return team_sum(team, sum);
  };

  const FoundReflector<T> found = find_reflector(x[first], tail_square, [&] {
    return peak_of(team, first + 1, end, [&](int i) { return x[i]; });
  });
  team.sync();
  for_tail([&](int p, const Packet<T>& packet) {
    packets(x)[p] = make_packet<T>(
        [&](int u) { return p * size + u == first ? T{1} : found.entry(packet.at[u]); });
  });
  if (team.rank() == 0) {
    tau = found.tau;
    beta = found.beta;
  }
}

/// Runs `body(lanes)` on the first warp of a block, or on all of a smaller team, and syncs.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void on_first_warp(const Team& team, const Body& body) {
  if (Team::kind != TeamKind::block || team.rank() < nearby(team).size()) body(nearby(team));
  team.sync();
}

/// x^H y over packets [begin, end), on every lane of the line.
template <int Depth, class Sharers, Memory Where, class T>
SHOAL_DEVICE T dot_along(const Line<Sharers, Where>& line, const T* x, const T* y, int begin,
                         int end) {
  Packet<T> sums = filled_packet(T{0});
  line.template steps<Depth>(
      begin, end, [&](int p) { return Pair<Packet<T>>{packets(x)[p], packets(y)[p]}; },
      [&](int, const Pair<Packet<T>>& loaded) {
        sums = make_packet<T>([&](int u) {
          return multiply_add(conj(loaded.first.at[u]), loaded.second.at[u], sums.at[u]);
        });
      });
  T sum = sums.at[0];
  unrolled<packet_size<T> - 1>([&](int u) { sum = sum + sums.at[u + 1]; });
  return scalar_sum(line.sharers, sum);
}

/// A := H A on columns [begin, end) of the padded `a` (larf). The caller syncs before and after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reflect_from_left(const Team& team, const View& a, int begin, int end,
                                    const Reflector<T>& h) {
  constexpr int depth = packet_depth<Team>;
  const int head = packet_of<T>(h.first);
  const int tail = packets_in<T>(h.end);
  share_columns<View>(team, begin, end, tail - head, [&](const auto& line) {
    T* const column = a.column(line.index);
    const T weight = -(h.tau * dot_along<depth>(line, h.v, column, head, tail));
    line.template steps<depth>(
        head, tail, [&](int p) { return Pair<Packet<T>>{packets(h.v)[p], packets(column)[p]}; },
        [&](int p, const Pair<Packet<T>>& loaded) {
          packets(column)[p] = add_multiple(weight, loaded.first, loaded.second);
        });
  });
}

/// A := A H on rows [begin, end) of the padded `a`, widened to whole packets (larf). The caller
/// syncs before and after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void reflect_from_right(const Team& team, const View& a, int begin, int end,
                                     const Reflector<T>& h) {
  constexpr int depth = packet_depth<Team>;
  using Loaded = Pair<T, Packet<T>>;
  share_lines<View::memory>(
      team, packet_of<T>(begin), packets_in<T>(end), h.end - h.first, [&](const auto& line) {
        const auto load = [&](int j) { return Loaded{h.v[j], packets(a.column(j))[line.index]}; };
        Packet<T> sums = filled_packet(T{0});
        line.template steps<depth>(h.first, h.end, load, [&](int, const Loaded& loaded) {
          sums = add_multiple(loaded.first, loaded.second, sums);
        });
        sum_each(line.sharers, sums.at);
        const Packet<T> weights = make_packet<T>([&](int u) { return -(h.tau * sums.at[u]); });
        line.template steps<depth>(h.first, h.end, load, [&](int j, const Loaded& loaded) {
          packets(a.column(j))[line.index] =
              add_multiple(conj(loaded.first), weights, loaded.second);
        });
      });
}

/// Overwrites `count` reflectors in the padded `a` with the first `cols` columns of their product Q
/// (org2r). Reflector k is in column k and starts in row k + shift, where the shift is 0 or 1. The
/// caller syncs before; it syncs after.
template <concepts::Team Team, class View, class T>
SHOAL_DEVICE void form_product(const Team& team, const View& a, int rows, int cols, int count,
                               int shift, const T* tau) {
  const int length = packets_in<T>(rows);
  if (count + shift < cols) {
    fill_columns(team, a, rows, count + shift, cols,
                 [](int p, int j) { return identity_packet<T>(p, j); });
    team.sync();
  }
  // Backward accumulation: each column of Q overwrites a reflector that is no longer needed.
  for_steps(team, 0, count + shift, [&](int done) {
    const int j = count + shift - 1 - done;
    const int k = larger(j - shift, 0);
    const Reflector<T> h{a.column(k), j, rows, j < shift ? T{0} : tau[k]};
    if (!(h.tau == T{0})) reflect_from_left(team, a, j + 1, cols, h);
    if (shift == 0) team.sync();
    for_lanes(team, 0, length, [&](int p) {
      Packet<T> packet = identity_packet<T>(p, j);
      if (p >= packet_of<T>(j) && j >= shift)
        packet = add_multiple(-h.tau, packets(h.v)[p], packet);
      packets(a.column(j))[p] = packet;
    });
    team.sync();
  });
}

}  // namespace shoal
