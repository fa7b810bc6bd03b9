// Moving a square matrix in from the caller, and results back out.
#pragma once

#include "team/scaling.hpp"

namespace shoal {

template <class R>
struct Survey {
  R peak;  ///< the largest real or imaginary part in size; infinite if any entry is not finite
  bool has_zero;
};

/// Copies the n x n matrix `item` of a batch into `a`, syncs, and gives every lane its Survey.
template <concepts::Team Team, class View>
SHOAL_DEVICE auto load_and_survey(const Team& team, const Input& batch, std::int64_t item, int n,
                                  const View& a) {
  using T = typename View::Scalar;
  using R = Real<T>;
  const InputView<T> source(batch, item);
  Peak<T> peak;
  bool has_zero = false;
  for_entries(team, n, source.by_rows(), source, [&](int i, int j, T value) {
    a(i, j) = value;
    peak.add(value);
    has_zero |= value == T{0};
  });
  team.sync();
  return Survey<R>{team_max(team, peak.size()), team_any(team, has_zero)};
}

/// out(i, j) = entry(i, j) for an n x n matrix, with coalesced stores. Does not sync.
template <concepts::Team Team, class T, class Entry>
SHOAL_DEVICE void store(const Team& team, const StridedView<T>& out, int n, const Entry& entry) {
  for_entries(team, n, out.by_rows(), entry, [&](int i, int j, T value) { out(i, j) = value; });
}

/// A square output's memory as a column-major matrix, to work in.
template <class T>
SHOAL_DEVICE StridedView<T> as_columns(const StridedView<T>& out) {
  return {out.data, 1, larger(out.row_stride, out.col_stride)};
}

/// After `as_columns`: if `out` is row-major, syncs and transposes it in place. Does not sync
/// after.
template <concepts::Team Team, class T>
SHOAL_DEVICE void restore_layout(const Team& team, const StridedView<T>& out, int n) {
  if (!out.by_rows()) return;
  team.sync();
  for_lanes(team, 0, n, [&](int j) {
    pipelined<Team>(
        0, j, 1, [&](int i) { return Pair<T>{out(i, j), out(j, i)}; },
        [&](int i, const Pair<T>& mirrored) {
          out(j, i) = mirrored.first;
          out(i, j) = mirrored.second;
        });
  });
}

}  // namespace shoal
