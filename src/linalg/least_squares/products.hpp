// x = V S^+ U^H b, or V S^+ U^H, as matrix products in which a lane has a tile of the result.
#pragma once

#include "linalg/least_squares/spectrum.hpp"
#include "team/scaling.hpp"

namespace shoal::least_squares {

enum class Factor : std::uint8_t {
  projection,  ///< U^H b, for each segment of the rows
  solution,    ///< V S^+ times the projection
  inverse,     ///< V S^+ U^H
};

/// `out` = left^H D right for a diagonal D. Each segment of the inner index has a result of its
/// own, under the one before.
template <class T>
struct FactorProduct {
  using R = Real<T>;
  static constexpr int max_registers = 64 + 8 * sizeof(T);
  static constexpr int tile = 4;

  Job job;
  Factor factor;
  Output left;
  Input right;
  Output out;
  int rows;  ///< of one segment's result
  int inner;
  int segment_length;

  static constexpr int tiles_in(int length) { return (length + tile - 1) / tile; }

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t place) const {
    const int across = tiles_in(job.sides);
    const auto strip = static_cast<int>(place / across);
    const int segment = strip / tiles_in(rows);
    const int top = (strip - segment * tiles_in(rows)) * tile;
    const int first = static_cast<int>(place - std::int64_t{strip} * across) * tile;
    const StridedView<T> p = matrix_of<T>(left, item);
    const InputView<T> q(right, item);
    const Spectrum<R> spectrum(job, item);
    // Scaling a and b alike keeps both U^H b and S^+ in range wherever x is.
    constexpr int reach = Limits<R>::digits;
    const int size = spectrum.excess(0);
    const R scale =
        factor == Factor::inverse ? 1 : power_of_two<R>(-larger(-reach, smaller(size, +reach)));

    T sums[tile * tile] = {};
    const int begin = segment * segment_length;
    const int end = smaller(inner, begin + segment_length);
    SHOAL_UNROLL(1)
    for (int l = begin; l < end; ++l) {
      const R weight = factor == Factor::projection ? scale : spectrum.weight(l, scale);
      T column[tile];
      T row[tile];
      unrolled<tile>([&](int u) {
        column[u] = conj(p(l, smaller(top + u, rows - 1)));
        const T entry = q(l, smaller(first + u, job.sides - 1));
        row[u] = (factor == Factor::inverse ? conj(entry) : entry) * weight;
      });
      unrolled<tile * tile>(
          [&](int e) { sums[e] = multiply_add(column[e / tile], row[e % tile], sums[e]); });
    }
    const StridedView<T> result = matrix_of<T>(out, item);
    unrolled<tile * tile>([&](int e) {
      const int i = top + e / tile;
      const int j = first + e % tile;
      if (i < rows && j < job.sides) result(segment * rows + i, j) = sums[e];
    });
  }
};

/// A team for each entry of the first segment's result, to which it adds those of the others.
template <class T>
struct SegmentSum {
  static constexpr int max_registers = 64;

  Output parts;  ///< with no gaps within a matrix
  std::int64_t entries;
  int segments;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte*) const {
    T* const entry = matrix_of<T>(parts, index / entries).data + index % entries;
    T sum{0};
    pipelined<Team>(
        team.rank(), segments, team.size(), [&](int segment) { return entry[segment * entries]; },
        [&](int, T part) { sum = sum + part; });
    sum = scalar_sum(team, sum);
    if (team.rank() == 0) *entry = sum;
  }
};

}  // namespace shoal::least_squares
