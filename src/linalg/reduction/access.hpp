// Array access and short loops for the kernels of the reductions.
#pragma once

#include "linalg/blocked/matrices.hpp"
#include "team/loops.hpp"

namespace shoal::reduction {

/// One matrix whose columns are contiguous.
template <class T>
SHOAL_DEVICE MatrixView<T, Memory::device> columns_of(const blocked::Matrices& m,
                                                      std::int64_t item) {
  return {m.view<T>(item).data, m.at.col_stride};
}

/// A column in any layout. If it is `conjugated`, both reads and writes conjugate.
template <class T>
class LineView {
 public:
  SHOAL_DEVICE LineView(const blocked::Matrices& a, std::int64_t item, int column = 0)
      : view_(a.view<T>(item)), column_(column), conjugated_(a.conjugated) {}

  [[nodiscard]] SHOAL_DEVICE T get(int i) const { return seen(view_(i, column_)); }
  SHOAL_DEVICE void set(int i, T value) const { view_(i, column_) = seen(value); }

 private:
  [[nodiscard]] SHOAL_DEVICE T seen(T value) const { return conjugated_ ? conj(value) : value; }

  StridedView<T> view_;
  int column_;
  bool conjugated_;
};

/// The caller's group of this many lanes in a thread block. On a CPU, the thread itself.
template <concepts::Team Team>
SHOAL_DEVICE auto group_of(const Team& team, int lanes) {
  if constexpr (Team::kind == TeamKind::lane) {
    return team;
  } else {
    return team.split(lanes);
  }
}

/// Calls `use(k, entries[k * stride])` for k = begin, begin + step, ... below end. It is for short,
/// latency-bound loops: unlike `pipelined`, it loads the remainder in one predicated round.
template <concepts::Team Team, int Depth = 8, class T, class Use>
SHOAL_DEVICE void in_rounds(const T* entries, std::int64_t stride, int begin, int end, int step,
                            const Use& use) {
  std::int64_t offset = begin * stride * std::int64_t{sizeof(T)};
  const std::int64_t jump = step * stride * std::int64_t{sizeof(T)};
  const auto load = [&](int k) {
    const T entry =
        k < end ? *reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(entries) + offset)
                : T{};
    offset += jump;
    return entry;
  };
  SHOAL_UNROLL(1)
  while (begin < end) {
    load_then_use<Team::kind == TeamKind::lane ? 1 : Depth>(begin, step, load, [&](int k, T entry) {
      if (k < end) use(k, entry);
    });
  }
}

/// On one lane: the sum of the entries `first`, `first + step`, ... in a row of `parts`.
template <class T, concepts::Team Team, int Depth = 8>
SHOAL_DEVICE T sum_of_parts(const blocked::Matrices& parts, std::int64_t item, int row,
                            int first = 0, int step = 1) {
  T sum{0};
  in_rounds<Team, Depth>(parts.view<T>(item).data + row, parts.at.col_stride, first, parts.cols,
                         step, [&](int, T part) { sum = sum + part; });
  return sum;
}

}  // namespace shoal::reduction
