#include "linalg/direct/candidate.hpp"
#include "linalg/large/kernel.hpp"
#include "linalg/qr/blocked_pivoted_jobs.hpp"
#include "linalg/reduction/completion.hpp"

namespace shoal::qr {
namespace {

using reduction::columns_of;
using reduction::in_rounds;

template <class T>
SHOAL_DEVICE T* entries_of(const large::Matrices& column, std::int64_t item) {
  return column.view<T>(item).data;
}

/// Of column j from row `first` on. One that is not finite becomes the longest.
template <class T, class Lanes>
SHOAL_DEVICE void measure(const Lanes& lanes, const Pivoting& job, std::int64_t item, int first,
                          int j) {
  using R = Real<T>;
  const T* const column = columns_of<T>(job.a, item).column(j);
  const auto entry = [&](int i) { return column[i]; };
  R square = 0;
  in_rounds<Lanes>(column, 1, first + lanes.rank(), job.a.rows, lanes.size(),
                   [&](int, T value) { square += abs_squared(value); });
  square = team_sum(lanes, square);
  const R norm = square >= 0 ? norm_from_square(lanes, square, first, job.a.rows, entry) : square;
  if (lanes.rank() != 0) return;
  entries_of<R>(job.norms, item)[j] = norm;
  entries_of<R>(job.kept, item)[j] = 1;
}

/// Applies the panel to column j at once, and takes the column out of it. Its later errors are then
/// relative to what is left of it, as if the panel had ended.
template <class T, class Lanes>
SHOAL_DEVICE void settle(const Lanes& lanes, const DowndateNorms& job, std::int64_t item, int first,
                         int j) {
  const auto left = columns_of<T>(job.left, item);
  const auto right = columns_of<T>(job.right, item);
  T* const column = columns_of<T>(job.a, item).column(j);
  for_lanes(lanes, first, job.a.rows, [&](int i) {
    T entry = column[i];
    in_rounds<Lanes>(left.data + i, left.col_stride, 0, job.left.cols, 1,
                     [&](int k, T term) { entry = multiply_add(-conj(right(j, k)), term, entry); });
    column[i] = entry;
  });
  lanes.sync();
  for_lanes(lanes, 0, job.right.cols, [&](int k) { right(j, k) = T{0}; });
  measure<T>(lanes, job, item, first, j);
}

}  // namespace

template <class T, class Team>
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

template <class T, class Team>
SHOAL_DEVICE void MeasureColumns::run(const Team& team, std::int64_t item, int part,
                                      std::byte* /*on_chip*/) const {
  measure<T>(team, *this, item, 0, part);
}

template <class T, class Team>
SHOAL_DEVICE void ChoosePivot::run(const Team& team, std::int64_t item, int part,
                                   std::byte* on_chip) const {
  using R = Real<T>;
  const int j = completion.index;
  const bool is_pinned = j < *entries_of<std::int32_t>(pinned, item);
  direct::Candidate<R> best{0, j};
  in_rounds<Team>(entries_of<R>(norms, item), 1, j + team.rank(), a.cols, team.size(),
                  [&](int k, R norm) { best.offer(norm, k); });
  const BitsOf<R> most = team_max(team, best.bits);
  const int longest = -team_max(team, best.bits == most ? -best.index : -a.cols);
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

template <class T, class Team>
SHOAL_DEVICE void DowndateNorms::run(const Team& team, std::int64_t item, int part,
                                     std::byte* on_chip) const {
  using R = Real<T>;
  const int j = completion.index;
  const int chosen = *entries_of<std::int32_t>(pivot, item);
  const reduction::CompletionRows<T, Team> rows(team, completion, completion.products[0], item,
                                                part, on_chip);
  if (chosen >= rows.begin() && chosen < rows.end()) {
    const auto factor = columns_of<T>(right, item);
    for_lanes(team, 0, right.cols - 1, [&](int k) { factor(chosen, k) = factor(j, k); });
  }
  rows.weigh(false);

  R* const lengths = entries_of<R>(norms, item);
  R* const shares = entries_of<R>(kept, item);
  // Below this, a downdated square has lost half of its digits (Drmac and Bujanovic 2008).
  const R least = power_of_two<R>(-Limits<R>::digits / 2);
  bool cancels = false;
  const reduction::LineView<T> row(completion.line, item);
  rows.combine(
      0, [&](int k) { return row.get(k); },
      [&](int k, T entry) {
        row.set(k, entry);
        const R norm = lengths[k == chosen ? j : k];
        const R before = shares[k == chosen ? j : k];
        const R scale = unit_scale(norm);
        const R gone = norm > 0 ? abs_squared(entry * scale) / abs_squared(norm * scale) : 0;
        const R rest = gone > 1 ? 0 : 1 - gone;
        lengths[k] = norm * std::sqrt(rest);
        shares[k] = before * rest;
        cancels = cancels || before * rest < least;
      });
  if (j + 1 == a.rows || !team_any(team, cancels)) return;
  team.sync();
  const auto warp = nearby(team);
  SHOAL_UNROLL(1)
  for (int k = rows.begin() + team.rank() / warp.size(); k < rows.end();
       k += team.size() / warp.size()) {
    if (shares[k] < least) settle<T>(warp, *this, item, j + 1, k);
  }
}

}  // namespace shoal::qr

template struct shoal::large::Launcher<shoal::this_target, shoal::qr::PinColumns>;
template struct shoal::large::Launcher<shoal::this_target, shoal::qr::MeasureColumns>;
template struct shoal::large::Launcher<shoal::this_target, shoal::qr::ChoosePivot>;
template struct shoal::large::Launcher<shoal::this_target, shoal::qr::DowndateNorms>;
