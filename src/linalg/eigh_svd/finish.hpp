// Sorts eigenvalues and singular values, and normalizes their vectors.
#pragma once

#include "team/lines.hpp"
#include "team/phase.hpp"

namespace shoal::eigh_svd {

/// The place of value j in ascending order, or if `BySize` in descending order of magnitude. No two
/// have the same place, even if some are NaN. Every lane gets the result.
template <bool BySize, concepts::Team Lanes, class R>
SHOAL_DEVICE int place_in_order(const Lanes& lanes, const R* values, int n, int j) {
  const auto key = [&](int i) {
    const R value = BySize ? -std::fabs(values[i]) : values[i];
    return std::fmin(value, Limits<R>::largest);
  };
  const R own = key(j);
  int place = 0;
  SHOAL_UNROLL(4)
  for (int i = lanes.rank(); i < n; i += lanes.size())
    place += key(i) < own || (key(i) == own && i < j) ? 1 : 0;
  return team_sum(lanes, place);
}

/// order[k] becomes the index of the k-th value in that order. The caller syncs before and after.
template <bool BySize, concepts::Team Team, class R, class Index>
SHOAL_DEVICE void find_order(const Team& team, const R* values, int n, Index* order) {
  for_lanes(team, 0, n, [&](int j) {
    order[place_in_order<BySize>(LaneTeam{}, values, n, j)] = static_cast<Index>(j);
  });
}

/// Normalizes columns [begin, end), whose norms are near 1. If they `lead`, each gets the phase of
/// team/phase.hpp, and one lane passes the factor to `give(j, phase)`. If not, each is multiplied
/// by `take(j)`. The caller syncs before and after.
template <concepts::Team Team, class View, class Give, class Take>
SHOAL_DEVICE void normalize_columns(const Team& team, const View& a, int rows, int begin, int end,
                                    bool lead, const Give& give, const Take& take) {
  using T = typename View::Scalar;
  using R = Real<T>;
  const int length = packets_in<T>(rows);
  share_columns<View>(team, begin, end, length, [&](const auto& line) {
    const int j = line.index;
    const auto load = [&](int p) { return get_packet(a, rows, p, j); };
    constexpr int depth = View::memory == Memory::device ? 2 : 1;
    R square = 0;
    PeakSearch<T> peak;
    // Lanes that share a column need a first pass to agree on its largest entry's size.
    SHOAL_UNROLL(1)
    for (int rounds = lead && line.sharers.size() > 1 ? 2 : 1; rounds > 0; --rounds) {
      square = 0;
      peak.found = false;
      line.template steps<depth>(
          0, length, [&](int done) { return load(length - 1 - done); },
          [&](int done, const Packet<T>& packet) {
            unrolled<packet_size<T>>([&](int u) {
              const T entry = packet.at[packet_size<T> - 1 - u];
              square += abs_squared(entry);
              peak.offer((length - done) * packet_size<T> - 1 - u, entry);
            });
          });
      if (rounds > 1) peak.largest = team_max(line.sharers, peak.largest);
    }
    peak.join(line.sharers, rows);
    const R over_length = rsqrt_of_normal(team_sum(line.sharers, square));

    const T phase = lead ? phase_for(peak.entry) : take(j);
    if (lead && line.leads()) give(j, phase);
    const T factor = phase * over_length;
    line.template steps<depth>(0, length, load, [&](int p, const Packet<T>& packet) {
      set_packet(a, rows, p, j, make_packet<T>([&](int u) {
                   const T entry = packet.at[u] * factor;
                   return lead && p * packet_size<T> + u == peak.row ? T{real(entry)} : entry;
                 }));
    });
  });
}

/// The same for the n x n eigenvectors, whose phases no other factor needs.
template <concepts::Team Team, class View>
SHOAL_DEVICE void normalize_columns(const Team& team, const View& a, int n) {
  using T = typename View::Scalar;
  normalize_columns(team, a, n, 0, n, true, [](int, T) {}, [](int) { return T{1}; });
}

}  // namespace shoal::eigh_svd
