// The kernels of linalg/blocked/screening.hpp and linalg/blocked/finish.hpp.
#include "linalg/blocked/finish_job.hpp"
#include "linalg/blocked/kernel.hpp"
#include "linalg/blocked/squares.hpp"
#include "team/phase.hpp"
#include "team/scaling.hpp"

namespace shoal::blocked {
namespace {

SHOAL_DEVICE int origin_of(const Matrices& order, std::int64_t item, int k) {
  return k < order.rows ? order.view<std::int32_t>(item)(k, 0) : k;
}

template <class T>
struct Column {
  Real<T> over_length;
  PeakSearch<T> peak;
};

/// The reciprocal norm of column j and, if it `leads`, the entry that fixes its phase.
template <class T, concepts::Team Lanes>
SHOAL_DEVICE Column<T> measure(const Lanes& lanes, const Matrices& a, std::int64_t item, int j,
                               bool leads) {
  const auto entry = a.reader<T>(item);
  Real<T> square = 0;
  PeakSearch<T> peak;
  for_steps(lanes, 0, leads ? 2 : 1, [&](int) {
    square = 0;
    peak.found = false;
    pipelined<Lanes>(
        lanes.rank(), a.rows, lanes.size(), [&](int done) { return entry(a.rows - 1 - done, j); },
        [&](int done, T x) {
          square += abs_squared(x);
          peak.offer(a.rows - 1 - done, x);
        });
    peak.largest = team_max(lanes, peak.largest);
  });
  peak.join(lanes, a.rows);
  return {rsqrt_of_normal(team_sum(lanes, square)), peak};
}

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void FindPeaks::run(const Team& team, std::int64_t item, int part,
                                 std::byte* /*on_chip*/) const {
  // A warp takes a piece of a contiguous line at a time.
  constexpr int piece = 1024;
  const auto lanes = nearby(team);
  const int warps = team.size() / lanes.size();
  const auto entry = entries<T>(item);
  const bool by_rows = from.by_rows();
  const int length = by_rows ? from.cols : from.rows;
  const int lines = by_rows ? from.rows : from.cols;
  const std::int64_t pieces = std::int64_t{lines} * ((length - 1) / piece + 1);
  Peak<T> peak;
  SHOAL_UNROLL(1)
  for (std::int64_t k = part * warps + team.rank() / lanes.size(); k < pieces;
       k += std::int64_t{peak_count} * warps) {
    const auto line = static_cast<int>(k % lines);
    const int first = static_cast<int>(k / lines) * piece;
    pipelined<Team>(
        lanes.rank(), smaller(length - first, +piece), lanes.size(),
        [&](int along) {
          const int i = by_rows ? line : first + along;
          const int j = by_rows ? first + along : line;
          return reads(i, j) ? entry(i, j) : T{0};
        },
        [&](int, T value) { peak.add(value); });
  }
  const Real<T> size = team_max(team, peak.size());
  if (team.rank() == 0) record.peaks.view<Real<T>>(item)(part, 0) = size;
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void ScaledCopy::run(const Team& team, std::int64_t item, int part,
                                  std::byte* on_chip) const {
  using R = Real<T>;
  const Square<T, Team> square(team, part, on_chip, to.rows, to.cols);
  const int down = (to.rows + Copy::side - 1) / Copy::side;
  const bool mirrored = !reads(part % down, part / down);
  square.load(from.by_rows() != mirrored, entries<T>(item));

  R peak = 0;
  for_lanes(team, 0, peak_count,
            [&](int k) { peak = larger(peak, record.peaks.view<R>(item)(k, 0)); });
  peak = team_max(team, peak);
  const bool finite = is_finite(peak);
  const int exponent = finite ? excess_exponent(peak, ceiling) : 0;
  if (part == 0 && team.rank() == 0) {
    record.not_finite[item] = finite ? 0 : 1;
    record.exponent[item] = exponent;
    record.failed[item] = 0;
  }
  square.store(to.by_rows(), [&](int i, int j, T value) {
    to.view<T>(item)(i, j) =
        finite ? value * power_of_two<R>(-exponent) : T{static_cast<R>(i == j)};
  });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void StoreValues::run(const Team& team, std::int64_t item, int /*part*/,
                                   std::byte* /*on_chip*/) const {
  const std::int32_t outcome = record.info(item);
  if (team.rank() == 0 && info != nullptr) info[item] = outcome;
  const auto value = values.from.reader<T>(item);
  for_lanes(team, 0, values.to.rows, [&](int k) {
    values.to.view<T>(item)(k, 0) =
        outcome == info_ok
            ? times_power_of_two(value(origin_of(order, item, k), 0), record.exponent[item])
            : not_a_number<T>();
  });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void FindVectorScales::run(const Team& team, std::int64_t item, int part,
                                        std::byte* /*on_chip*/) const {
  const auto lanes = nearby(team);
  SHOAL_UNROLL(1)
  for (int k = team.rank() / lanes.size(); k < cols; k += team.size() / lanes.size()) {
    const int j = part * cols + k;
    T phase{1};
    const auto find_scale = [&](const VectorScales& side, bool leads) {
      if (j >= side.to.cols) return;
      const Column<T> column = measure<T>(lanes, side.from, item, j, leads);
      if (leads) phase = phase_for(column.peak.entry * column.over_length);
      if (lanes.rank() != 0) return;
      side.factors.view<T>(item)(j, 0) = phase * column.over_length;
      side.peak_rows.view<std::int32_t>(item)(j, 0) = leads ? column.peak.row : -1;
    };
    find_scale(leading, true);
    find_scale(partners, false);
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void StoreVectors::run(const Team& team, std::int64_t item, int part,
                                    std::byte* on_chip) const {
  const Matrices& to = vectors.to;
  const Square<T, Team> square(team, part, on_chip, to.rows, to.cols);
  const bool failed = record.info(item) != info_ok;
  const auto source = vectors.from.reader<T>(item);
  square.load(vectors.from.by_rows(), [&](int i, int k) {
    if (failed) return not_a_number<T>();
    const int j = origin_of(order, item, k);
    const T entry = source(i, j) * vectors.factors.view<T>(item)(j, 0);
    const bool is_peak = is_complex_v<T> && i == vectors.peak_rows.view<std::int32_t>(item)(j, 0);
    return is_peak ? T{real(entry)} : entry;
  });
  square.store(to.by_rows(), [&](int i, int k, T value) {
    to.view<T>(item)(i, k) = to.conjugated ? conj(value) : value;
  });
}

}  // namespace shoal::blocked

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::FindPeaks>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::ScaledCopy>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::StoreValues>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::FindVectorScales>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::StoreVectors>);
