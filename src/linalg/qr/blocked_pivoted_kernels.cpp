#include "linalg/blocked/kernel.hpp"
#include "linalg/qr/column_norms.hpp"
#include "linalg/reduction/completion.hpp"

namespace shoal::qr {

using reduction::columns_of;

template <class T, concepts::Team Team>
SHOAL_DEVICE void PinColumns::run(const Team& team, std::int64_t item, int part,
                                  std::byte* /*on_chip*/) const {
  const auto matrix = columns_of<T>(a, item);
  const auto origins = order.view<std::int32_t>(item);
  const int end = smaller((part + 1) * lanes, a.rows + 1);
  if (end > a.rows) for_lanes(team, 0, a.cols, [&](int j) { origins(j, 0) = j; });
  team.sync();
  for_lanes(team, part * lanes, end, [&](int i) {
    int count = 0;
    for_steps(team, 0, flags.rows, [&](int j) {
      if (flags.view<std::int32_t>(item)(j, 0) == 0) return;
      if (i < a.rows) {
        swap_values(matrix(i, count), matrix(i, j));
      } else {
        swap_values(origins(count, 0), origins(j, 0));
      }
      ++count;
    });
    if (i == a.rows) *entries_of<std::int32_t>(pinned, item) = count;
  });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void MeasureColumns::run(const Team& team, std::int64_t item, int part,
                                      std::byte* /*on_chip*/) const {
  ColumnNorms<T>::of(*this, item).measure(team, 0, part);
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void ChoosePivot::run(const Team& team, std::int64_t item, int part,
                                   std::byte* on_chip) const {
  const int j = completion.index;
  const bool is_pinned = j < *entries_of<std::int32_t>(pinned, item);
  const int longest = ColumnNorms<T>::of(*this, item).longest(team, j);
  const int chosen = is_pinned ? j : longest;

  const reduction::CompletionRows<T, Team> rows(team, completion, completion.products[0], item,
                                                part, on_chip);
  rows.weigh(false, chosen - j);
  const auto matrix = columns_of<T>(a, item);
  rows.prepare(j, [&](int i) {
    const T entry = matrix(i, chosen);
    matrix(i, chosen) = matrix(i, j);
    return entry;
  });
  if (part > 0 || team.rank() > 0) return;
  // Other blocks still read the pivot's norm and its row of the factor: the downdate moves those.
  *entries_of<std::int32_t>(pivot, item) = chosen;
  const auto origins = order.view<std::int32_t>(item);
  swap_values(origins(j, 0), origins(chosen, 0));
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void DowndateNorms::run(const Team& team, std::int64_t item, int part,
                                     std::byte* on_chip) const {
  const int j = completion.index;
  const int chosen = *entries_of<std::int32_t>(pivot, item);
  const reduction::CompletionRows<T, Team> rows(team, completion, completion.products[0], item,
                                                part, on_chip);
  if (chosen >= rows.begin() && chosen < rows.end()) {
    const auto factor = columns_of<T>(right, item);
    for_lanes(team, 0, right.cols - 1, [&](int k) { factor(chosen, k) = factor(j, k); });
  }
  rows.weigh(false);

  const auto norms = ColumnNorms<T>::of(*this, item);
  bool cancels = false;
  const reduction::LineView<T> row(completion.line, item);
  rows.combine(
      0, [&](int k) { return row.get(k); },
      [&](int k, T entry) {
        row.set(k, entry);
        cancels = norms.downdate(k, k == chosen ? j : k, entry) || cancels;
      });
  if (j + 1 == a.rows || !team_any(team, cancels)) return;
  team.sync();
  const auto warp = nearby(team);
  SHOAL_UNROLL(1)
  for (int k = rows.begin() + team.rank() / warp.size(); k < rows.end();
       k += team.size() / warp.size()) {
    if (!norms.has_cancelled(k)) continue;
    norms.update_and_measure(warp, columns_of<T>(left, item), columns_of<T>(right, item),
                             right.cols, j + 1, k);
  }
}

}  // namespace shoal::qr

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::PinColumns>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::MeasureColumns>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::ChoosePivot>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::DowndateNorms>);
