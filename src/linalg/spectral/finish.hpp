// The order of values, and the lengths and phases of vectors.
#pragma once

#include "linalg/blocks/lines.hpp"
#include "linalg/blocks/norms.hpp"

namespace shoal::spectral {

/// How many values come before value j: smaller ones, or those larger in size. No two have the same
/// place, even if some are NaN.
template <bool BySize, class Lanes, class R>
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

/// order[k] becomes the index of the k-th value.
template <bool BySize, class Team, class R, class Index>
SHOAL_DEVICE void find_order(const Team& team, const R* values, int n, Index* order) {
  for_lanes(team, 0, n, [&](int j) {
    order[place_in_order<BySize>(LaneTeam{}, values, n, j)] = static_cast<Index>(j);
  });
}

/// The number of modulus 1 that makes `peak`, which is not small, real and positive.
template <class T>
SHOAL_DEVICE T phase_for(T peak) {
  if constexpr (is_complex_v<T>) {
    return conj(peak) * rsqrt_of_normal(abs_squared(peak));
  } else {
    return std::copysign(T{1}, peak);
  }
}

/// Gives columns [begin, end), whose lengths are near 1, unit length. If they `lead`, it also makes
/// the largest entry of each real and positive, and passes the factor to `give(j, phase)`. If not,
/// it multiplies each by `take(j)`. The caller syncs before and after.
template <class Team, class View, class Give, class Take>
SHOAL_DEVICE void normalize_columns(const Team& team, const View& a, int rows, int begin, int end,
                                    bool lead, const Give& give, const Take& take) {
  using T = typename View::Scalar;
  using R = Real<T>;
  const int length = packets_in<T>(rows);
  share_columns<View>(team, begin, end, length, [&](const auto& line) {
    const int j = line.index;
    const auto load = [&](int p) { return get_packet(a, rows, p, j); };
    R square = 0;
    R largest = -1;
    T peak{0};
    int peak_row = 0;
    line.template steps<View::memory == Memory::device ? 2 : 1>(
        0, length, load, [&](int p, const Packet<T>& packet) {
          unrolled<packet_size<T>>([&](int u) {
            const R size = abs_squared(packet.at[u]);
            square += size;
            if (size > largest) {
              largest = size;
              peak = packet.at[u];
              peak_row = p * packet_size<T> + u;
            }
          });
        });
    const int own_row = largest == team_max(line.sharers, largest) ? peak_row : rows;
    peak_row = -team_max(line.sharers, -own_row);
    peak = scalar_sum(line.sharers, own_row == peak_row ? peak : T{0});
    const R over_length = rsqrt_of_normal(team_sum(line.sharers, square));

    const T phase = lead ? phase_for(peak) : take(j);
    if (lead && line.leads()) give(j, phase);
    const T factor = phase * over_length;
    line.template steps<View::memory == Memory::device ? 2 : 1>(
        0, length, load, [&](int p, const Packet<T>& packet) {
          set_packet(a, rows, p, j, make_packet<T>([&](int u) {
                       const T entry = packet.at[u] * factor;
                       return lead && p * packet_size<T> + u == peak_row ? T{real(entry)} : entry;
                     }));
        });
  });
}

/// The same for eigenvectors, which have no partners.
template <class Team, class View>
SHOAL_DEVICE void normalize_columns(const Team& team, const View& a, int n) {
  using T = typename View::Scalar;
  normalize_columns(team, a, n, 0, n, true, [](int, T) {}, [](int) { return T{1}; });
}

}  // namespace shoal::spectral
