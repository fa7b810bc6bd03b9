#include "linalg/blocked/kernel.hpp"
#include "linalg/lu/equilibration_jobs.hpp"
#include "team/equilibration.hpp"

namespace shoal::lu {
namespace {

/// Whether any of the first `count` words of a column is not zero.
template <concepts::Team Team>
SHOAL_DEVICE bool any_set(const Team& team, const StridedView<std::int32_t>& words, int count,
                          int column) {
  std::int32_t all = 0;
  pipelined<Team>(
      team.rank(), count, team.size(), [&](int i) { return words(i, column); },
      [&](int, std::int32_t word) { all |= word; });
  return team_any(team, all != 0);
}

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void ScaleLines::run(const Team& team, std::int64_t item, int part,
                                  std::byte* /*on_chip*/) const {
  const int n = a.rows;
  const StridedView<T> entries = a.view<T>(item);
  const auto words = shifts.view<std::int32_t>(item);
  auto* const found = reinterpret_cast<Shifts*>(words.data);
  if (columns) {
    if (!any_set(team, words, n, 1)) return;
    for_lanes(team, part * cols_of_a_part, smaller((part + 1) * cols_of_a_part, n), [&](int j) {
      found[j].col = scale_line(n, [&](int i) -> T& { return entries(i, j); });
    });
    return;
  }
  const auto lanes = nearby(team);
  const bool copies = source.rows > 0;
  const auto given = (copies ? source : a).reader<T>(item);
  const int end = smaller((part + 1) * rows_of_a_part, n);
  SHOAL_UNROLL(1)
  for (int i = part * rows_of_a_part + team.rank() / lanes.size(); i < end;
       i += team.size() / lanes.size()) {
    Range<T> range;
    pipelined<Team>(
        lanes.rank(), n, lanes.size(), [&](int j) { return given(i, j); },
        [&](int j, T entry) {
          range.add(entry);
          if (copies) entries(i, j) = entry;
        });
    const bool extreme = team_any(lanes, range.exceeds(unscaled_exponent<Real<T>>));
    lanes.sync();
    if (lanes.rank() != 0) continue;
    found[i] = {scale_line(extreme ? n : 0, [&](int j) -> T& { return entries(i, j); }), 0};
    words(i, 1) = extreme ? 1 : 0;
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void UnscaleFactors::run(const Team& team, std::int64_t item, int /*part*/,
                                      std::byte* /*on_chip*/) const {
  const auto words = shifts.view<std::int32_t>(item);
  if (!any_set(team, words, lu.rows, 0)) return;
  team.sync();
  unscale_factors(team, lu.view<T>(item), lu.rows, reinterpret_cast<Shifts*>(words.data),
                  [swaps = pivots.view<std::int32_t>(item)](int k) { return swaps(k, 0); });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void ScaleSides::run(const Team& team, std::int64_t item, int part,
                                  std::byte* /*on_chip*/) const {
  const int n = x.rows;
  const int first = part * strip;
  const int count = smaller(x.cols - first, +strip);
  const StridedView<T> out = x.view<T>(item);
  const auto own_shifts = side_shifts.view<std::int32_t>(item);
  const auto words = shifts.view<std::int32_t>(item);
  const bool equilibrated = any_set(team, words, shifts.rows, 0);
  const Scaling scaling{equilibrated ? reinterpret_cast<const Shifts*>(words.data) : nullptr, n};
  const auto for_each_entry = [&](const auto& load, const auto& use) {
    const bool by_rows = x.by_rows();
    const auto row = [&](int k) { return by_rows ? k / count : k % n; };
    const auto col = [&](int k) { return first + (by_rows ? k % count : k / n); };
    pipelined<Team>(
        team.rank(), n * count, team.size(), [&](int k) { return load(row(k), col(k)); },
        [&](int k, T entry) { use(row(k), col(k), entry); });
  };

  bool scales = equilibrated;
  if (restores) {
    for_lanes(team, first, first + count, [&](int j) { scales |= own_shifts(j, 0) != 0; });
  } else {
    const auto given = b.reader<T>(item);
    Range<T> range;
    for_each_entry(
        [&](int i, int j) { return b.rows == 0 ? T{static_cast<Real<T>>(i == j)} : given(i, j); },
        [&](int i, int j, T entry) {
          range.add(entry);
          out(i, j) = entry;
        });
    scales |= range.exceeds(summable_exponent<Real<T>>);
  }
  scales = team_any(team, scales);
  team.sync();
  if (!restores) {
    for_lanes(team, first, first + count, [&](int j) {
      own_shifts(j, 0) = scales ? scaling.of_side([&](int i) { return out(i, j); }) : 0;
    });
    team.sync();
  }
  if (!scales) return;
  for_each_entry(out, [&](int i, int j, T entry) {
    const int shift = own_shifts(j, 0);
    out(i, j) = restores ? scaling.restored(entry, i, shift) : scaling.scaled(entry, i, shift);
  });
}

}  // namespace shoal::lu

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<lu::ScaleLines>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<lu::UnscaleFactors>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<lu::ScaleSides>);
