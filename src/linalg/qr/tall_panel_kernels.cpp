#include "linalg/blocked/kernel.hpp"
#include "linalg/qr/tall_panel.hpp"
#include "team/reflector.hpp"
#include "team/safe_scaling.hpp"

namespace shoal::qr {
namespace {

/// From the sums of all segments: the reflector for column j, and in `weights` the multiple of its
/// vector that each later column gets. It syncs.
template <class T, concepts::Team Team>
SHOAL_DEVICE FoundReflector<T> gather_reflector(const Team& team, const StridedView<T>& sums,
                                                int segments, int j, int cols, T* weights) {
  using R = Real<T>;
  constexpr int width = ColumnStep::max_width;
  const T head = sums(j, segments);
  const auto peak_in = [&](int segment) { return real(sums(cols, segment)); };
  const R peak = peak_of(team, 0, segments, peak_in);
  const SafeScaling<R> scaling(larger(peak, abs_max(head)));

  const int slices = larger(team.size() / width, 1);
  const MatrixView<T, Memory::on_chip> parts{weights + width, width};
  for_lanes(team, 0, width * slices, [&](int lane) {
    const int c = lane % width;
    T sum{0};
    pipelined<Team>(
        lane / width, c >= j && c < cols ? segments : 0, slices,
        [&](int segment) { return Pair<T, R>{sums(c, segment), peak_in(segment)}; },
        [&](int, const Pair<T, R>& part) {
          const R rescale =
              power_of_two<R>(SafeScaling<R>(part.second).exponent - scaling.exponent);
          sum = sum + part.first * (c == j ? rescale * rescale : rescale);
        });
    parts(c, lane / width) = sum;
  });
  team.sync();
  const auto total = [&](int c) {
    T sum{0};
    for_steps(team, 0, slices, [&](int slice) { sum = sum + parts(c, slice); });
    return sum;
  };

  const T alpha = scaling(head);
  const R tail = real(total(j));
  FoundReflector<T> found{0, 0, scaling.first, real(head)};
  if (peak != 0 || tail != 0 || imag(head) != 0) {
    const R length = -std::copysign(sqrt_of_normal(tail + abs_squared(alpha)), real(alpha));
    const ReflectorScalars<T> scalars = reflector_scalars(alpha, length);
    found = {scalars.tau, scalars.over_pivot, scaling.first, scaling.undo(length)};
  }
  for_lanes(team, j + 1, cols, [&](int c) {
    weights[c] =
        -(conj(found.tau) * multiply_add(conj(found.over_pivot), total(c), sums(c, segments)));
  });
  team.sync();
  found.over_pivot = found.over_pivot * scaling.second;
  return found;
}

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void ColumnStep::run(const Team& team, std::int64_t item, int part,
                                  std::byte* on_chip) const {
  using R = Real<T>;
  const StridedView<T> panel = a.view<T>(item);
  const StridedView<T> sums = begun_sums.view<T>(item);
  const int segments = begun_sums.cols - 1;
  const int ended = next - 1;
  const int begin = larger(part * segment_rows, ended);
  const int end = smaller(a.rows - part * segment_rows, segment_rows) + part * segment_rows;
  T* const v = reinterpret_cast<T*>(on_chip);
  T* const x = v + segment_rows;
  T* const weights = x + segment_rows;

  FoundReflector<T> found{};
  if (next > 0)
    found = gather_reflector(team, ended_sums.view<T>(item), segments, ended, a.cols, weights);
  if (next > 0 && part == 0 && team.rank() == 0) tau.view<T>(item)(ended, 0) = found.tau;
  const auto reflected = [&](T entry, int i, int c) {
    return next > 0 ? multiply_add(weights[c], v[i - begin], entry) : entry;
  };
  R peak = 0;
  for_lanes(team, begin, end, [&](int i) {
    const T entry = next < a.cols ? panel(i, next) : T{0};
    if (next > 0) {
      v[i - begin] = i == ended ? T{1} : found.entry(panel(i, ended));
      panel(i, ended) = i == ended ? T{found.beta} : v[i - begin];
    }
    x[i - begin] = i > next && next < a.cols ? reflected(entry, i, next) : T{0};
    peak = larger(peak, abs_max(x[i - begin]));
  });
  if (next == a.cols) return;
  peak = team_max(team, peak);
  team.sync();
  if (team.rank() == 0) sums(a.cols, part) = T{peak};

  const SafeScaling<R> scaling(peak);
  const auto warp = nearby(team);
  for (int c = next + team.rank() / warp.size(); c < a.cols; c += team.size() / warp.size()) {
    T sum{0};
    pipelined<Team, sizeof(T) < 16 ? deep_depth<Team> : shallow_depth<Team>>(
        begin + warp.rank(), end, warp.size(), [&](int i) { return panel(i, c); },
        [&](int i, T entry) {
          entry = reflected(entry, i, c);
          if (next > 0) panel(i, c) = entry;
          if (i == next) sums(c, segments) = entry;
          if (i > next)
            sum =
                multiply_add(conj(scaling(x[i - begin])), c == next ? scaling(entry) : entry, sum);
        });
    sum = scalar_sum(warp, sum);
    if (warp.rank() == 0) sums(c, part) = sum;
  }
}

}  // namespace shoal::qr

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::ColumnStep>);
