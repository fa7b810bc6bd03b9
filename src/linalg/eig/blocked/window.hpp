// Moves a diagonal window of the Hessenberg matrix between device memory and the chip.
#pragma once

#include "platform/async_copy.hpp"
#include "team/loops.hpp"

namespace shoal::eig {

template <class T, Memory Where>
SHOAL_DEVICE MatrixView<T, Where> from_diagonal(const MatrixView<T, Where>& a, int k) {
  return {&a(k, k), a.col_stride};
}

/// Calls `body(i, j)` for the entries of a `size` x `size` matrix down to its subdiagonal number
/// `band`, with a warp to a column.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_band(const Team& team, int size, int band, const Body& body) {
  const auto lanes = nearby(team);
  const int warps = team.size() / lanes.size();
  SHOAL_UNROLL(1)
  for (int i = lanes.rank(); i < size; i += lanes.size()) {
    SHOAL_UNROLL(4)
    for (int j = size - 1 - team.rank() / lanes.size(); j >= larger(i - band, 0); j -= warps) {
      body(i, j);
    }
  }
}

/// Copies the Hessenberg part of `from`, and zeros below it down to the subdiagonal number `band`.
/// Does not sync.
template <concepts::Team Team, class T>
SHOAL_DEVICE void load_window(const Team& team, const MatrixView<T, Memory::device>& from,
                              const MatrixView<T, Memory::on_chip>& to, int size, int band) {
  for_band(team, size, band, [&](int i, int j) { start_copy(&to(i, j), &from(i, j), i <= j + 1); });
  finish_copies();
}

/// Copies `from` down to its subdiagonal number `band`. Does not sync.
template <concepts::Team Team, class T>
SHOAL_DEVICE void store_window(const Team& team, const MatrixView<T, Memory::on_chip>& from,
                               const MatrixView<T, Memory::device>& to, int size, int band) {
  for_band(team, size, band, [&](int i, int j) { to(i, j) = from(i, j); });
}

}  // namespace shoal::eig
