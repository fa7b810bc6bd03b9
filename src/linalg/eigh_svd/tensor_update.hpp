// `apply_merges` on tensor cores. The vectors of a level form a block diagonal matrix, whose
// entries a lane works out as the instruction needs them.
#pragma once

#include "linalg/eigh_svd/update.hpp"
#include "platform/tensor_cores.hpp"
#include "platform/warp.hpp"

namespace shoal::eigh_svd {

/// One warp's 32 x 32 part of the new basis. Its rows are of real numbers, which for a complex
/// basis are the two parts in turn.
template <Form Kind, class View, class R>
class MergePatch {
 public:
  static constexpr int side = 32;

  /// For the roots from `first` on.
  SHOAL_DEVICE MergePatch(const MergeArrays<R>& arrays, const Basis<View, true>& basis, int n,
                          int first, int lane)
      : arrays_(arrays), basis_(basis), n_(n), first_(first), lane_(lane) {
    forget(lane_);  // or else much that depends on it would stay in registers between levels
  }

  /// Sums the rows from `row` on.
  SHOAL_DEVICE void multiply(int row) {
    Vector vectors[blocks];
    unrolled<blocks>([&](int u) {
      const int index = first_ + 8 * u + (lane_ >> 2);
      const int near = smaller(index, n_ - 1);
      const int node = arrays_.nodes()[near];
      const int poles = has_root(index) ? arrays_.merges()[node].poles : 0;
      vectors[u] = {arrays_.roots()[near], arrays_.gains()[near], node << 16 | poles};
    });
    int rows[2 * strips];
    unrolled<2 * strips>([&](int h) { rows[h] = smaller(row_of(row, h), length(basis_) - 1); });

    const int last_node = arrays_.nodes()[smaller(first_ + side, n_) - 1];
    const int end = last_node + arrays_.merges()[last_node].poles;
    SHOAL_UNROLL(1)
    for (int step = arrays_.nodes()[first_]; step < end; step += 4) {
      const int i = step + (lane_ & 3);
      const Pole<R> pole = arrays_.poles()[smaller(i, n_ - 1)];
      // Past a node's poles the entries are zeros, and any column will do.
      const R* const column =
          parts_of(smaller<unsigned>(arrays_.columns()[smaller(i, n_ - 1)], n_ - 1));
      double old[2 * strips];
      unrolled<2 * strips>([&](int h) { old[h] = column[rows[h]]; });
      unrolled<blocks>([&](int u) {
        const Vector& vector = vectors[u];
        const auto place = static_cast<unsigned>(i - (vector.span >> 16));
        const bool has_pole = place < (vector.span & 0xffffU);
        if (!any_in_warp(has_pole)) return;
        const R entry = vector_entry<Kind>(pole, place == 0, vector.root, basis_.left);
        const double weight = has_pole ? entry * vector.gain : 0;
        unrolled<strips>([&](int s) {
          const int h = 2 * s;
          gpu::multiply_fragments(old[h], old[h + 1], weight, sums_[u][s]);
        });
      });
    }
  }

  SHOAL_DEVICE void store(int row) const {
    unrolled<2 * blocks>([&](int v) {
      const int index = first_ + v / 2 * 8 + 2 * (lane_ & 3) + v % 2;
      if (!has_root(index)) return;
      R* const column = parts_of(arrays_.columns()[index]);
      unrolled<2 * strips>([&](int h) {
        if (row_of(row, h) < length(basis_))
          column[row_of(row, h)] = static_cast<R>(sums_[v / 2][h / 2][h % 2 * 2 + v % 2]);
      });
    });
  }

  static SHOAL_DEVICE int length(const Basis<View, true>& basis) {
    return basis.rows * (is_complex_v<typename View::Scalar> ? 2 : 1);
  }

 private:
  static constexpr int blocks = side / 8;
  static constexpr int strips = side / 16;

  struct Vector {
    Root<R> root;
    R gain;
    int span;  // its node's first pole, then in 16 bits their number: none if it has deflated
  };

  [[nodiscard]] SHOAL_DEVICE bool has_root(int index) const {
    const int node = arrays_.nodes()[smaller(index, n_ - 1)];
    return index - node < arrays_.merges()[node].poles;
  }
  [[nodiscard]] SHOAL_DEVICE int row_of(int row, int h) const { return row + 8 * h + (lane_ >> 2); }
  [[nodiscard]] SHOAL_DEVICE R* parts_of(int j) const {
    return reinterpret_cast<R*>(basis_.matrix.column(j));
  }

  const MergeArrays<R>& arrays_;
  const Basis<View, true>& basis_;
  int n_;
  int first_;
  int lane_;
  double sums_[blocks][strips][4] = {};
};

/// As `apply_merges`, for a block of 32-lane warps with at least n lanes.
template <Form Kind, concepts::Team Team, class View, class R>
SHOAL_DEVICE void apply_merges_on_tensor_cores(const Team& team, const MergeArrays<R>& arrays,
                                               int n, const Basis<View, true>& basis) {
  using Patch = MergePatch<Kind, View, R>;
  const int across = (n + Patch::side - 1) / Patch::side;
  const int down = team.size() / Patch::side / across;
  const int warp = team.rank() / Patch::side;
  const int own = warp / across;
  // The results wait in registers until all have read the old rows.
  SHOAL_UNROLL(1)
  for (int base = 0; base < Patch::length(basis); base += down * Patch::side) {
    const int row = base + own * Patch::side;
    const bool active = any_in_warp(own < down && row < Patch::length(basis));
    Patch patch(arrays, basis, n, (warp - own * across) * Patch::side, team.rank() % Patch::side);
    if (active) patch.multiply(row);
    team.sync();
    if (active) patch.store(row);
  }
}

/// `apply_merges` for a level whose nodes have about `size` leaves, by the faster way.
template <Form Kind, concepts::Team Team, class View, bool Roomy, class R>
SHOAL_DEVICE void update_basis(const Team& team, const MergeArrays<R>& arrays, int n,
                               [[maybe_unused]] int size, const Basis<View, Roomy>& basis) {
  if constexpr (Roomy && gpu::has_fragments) {
    // Below this, to set up and store a patch takes longer than its products.
    constexpr int least_size = 24;
    if (basis.tensor_cores && size >= least_size)
      return apply_merges_on_tensor_cores<Kind>(team, arrays, n, basis);
  }
  apply_merges<Kind>(team, arrays, n, basis);
}

}  // namespace shoal::eigh_svd
