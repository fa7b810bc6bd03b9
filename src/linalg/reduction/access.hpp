// How the kernels of the reductions reach their arrays.
#pragma once

#include "linalg/blocks/loops.hpp"
#include "linalg/large/matrices.hpp"

namespace shoal::reduction {

/// One matrix whose columns are contiguous.
template <class T>
SHOAL_DEVICE MatrixView<T, Memory::device> columns_of(const large::Matrices& m, std::int64_t item) {
  return {m.view<T>(item).data, m.at.col_stride};
}

/// A column in any layout, which may be conjugated in writing too.
template <class T>
class LineView {
 public:
  SHOAL_DEVICE LineView(const large::Matrices& line, std::int64_t item)
      : view_(line.view<T>(item)), conjugated_(line.conjugated) {}

  [[nodiscard]] SHOAL_DEVICE T get(int i) const { return seen(view_(i, 0)); }
  SHOAL_DEVICE void set(int i, T value) const { view_(i, 0) = seen(value); }

 private:
  [[nodiscard]] SHOAL_DEVICE T seen(T value) const { return conjugated_ ? conj(value) : value; }

  StridedView<T> view_;
  bool conjugated_;
};

/// `pipelined` for a loop that is short and bound by latency: what is left over takes one round.
template <class Team, class Load, class Use>
SHOAL_DEVICE void in_rounds(int begin, int end, int step, const Load& load, const Use& use) {
  using Loaded = decltype(load(0));
  SHOAL_UNROLL(1)
  while (begin < end) {
    load_then_use<Team::kind == TeamKind::lane ? 1 : 8>(
        begin, step, [&](int i) { return i < end ? load(i) : Loaded{}; },
        [&](int i, const Loaded& value) {
          if (i < end) use(i, value);
        });
  }
}

/// Of the entries `first`, `first + step`, ... in a row of `parts`.
template <class T, class Team>
SHOAL_DEVICE T sum_of_parts(const large::Matrices& parts, std::int64_t item, int row, int first = 0,
                            int step = 1) {
  const StridedView<T> view = parts.view<T>(item);
  T sum{0};
  in_rounds<Team>(
      first, parts.cols, step, [&](int k) { return view(row, k); },
      [&](int, T part) { sum = sum + part; });
  return sum;
}

}  // namespace shoal::reduction
