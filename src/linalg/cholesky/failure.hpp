// What is left of a factor whose matrix is not positive definite.
#pragma once

#include "team/loops.hpp"

namespace shoal::cholesky {

/// On one lane: overwrites row i of the lower factor `l` of `a`, whose 1-based pivot `info` failed.
/// It becomes NaN or, if `partial`, what LAPACK leaves: the finished columns, the failed pivot, and
/// then the rest of `a`.
template <class View, class T>
SHOAL_DEVICE void leave_failed_row(const View& l, const InputView<T>& a, int n, int info,
                                   bool partial, int i) {
  const int failed = info - 1;
  for_steps(LaneTeam{}, partial ? failed : 0, n, [&](int j) {
    T entry = partial ? T{0} : not_a_number<T>();
    if (partial && j <= i) entry = j < i ? a(i, j) : T{real(a(i, i))};
    l(i, j) = entry;
  });
  for_steps(LaneTeam{}, 0, partial && i == failed ? i : 0,
            [&](int j) { l(i, i) = l(i, i) - T{abs_squared(l(i, j))}; });
}

}  // namespace shoal::cholesky
