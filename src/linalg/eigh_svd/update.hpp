// Multiplies a padded matrix in place by the vectors of one level's merges. These are never stored:
// a lane works out the entries of its own from the poles and its root, as it goes.
#pragma once

#include "linalg/eigh_svd/deflation.hpp"

namespace shoal::eigh_svd {

/// The packets of a column that a lane sums at once.
constexpr int strip_packets(std::size_t element_bytes) { return element_bytes == 4 ? 4 : 8; }

/// The matrix that divide and conquer multiplies by its vectors. A `Roomy` kernel has 128
/// registers, and a block with a lane for each column.
template <class View, bool Roomy = false>
struct Basis {
  View matrix;
  int rows;   ///< none if only values are wanted
  bool left;  ///< by the left singular vectors
  /// `strip_packets` for each column. Only for a team with fewer lanes than there are columns.
  Packet<typename View::Scalar>* strip;
  bool tensor_cores = false;  ///< whether they are fast; only a roomy kernel uses them
};

/// The first rotation of a bidiagonal merge is of null vectors, which only the right side has.
SHOAL_INLINE constexpr int skipped_rotations(Form kind, bool left) {
  return static_cast<int>(kind == Form::bidiagonal && left);
}

/// The entry of a root's vector at a pole, which may be the `first`, before normalization.
template <Form Kind, class R>
SHOAL_DEVICE R vector_entry(const Pole<R>& pole, bool first, const Root<R>& root, bool left) {
  const R entry = pole.weight * quick_reciprocal(distance<Kind>(pole.at, root));
  if (Kind == Form::bidiagonal && left) return first ? -1 : entry * pole.at;
  return entry;
}

/// Applies the deflating rotations of all a level's merges to `basis`, a lane to a row. Does not
/// sync.
template <Form Kind, concepts::Team Team, class View, bool Roomy, class R>
SHOAL_DEVICE void apply_deflations(const Team& team, const MergeArrays<R>& arrays, int n,
                                   const Basis<View, Roomy>& basis) {
  using T = typename View::Scalar;
  const int skipped = skipped_rotations(Kind, basis.left);
  for_lanes(team, 0, basis.rows, [&](int row) {
    SHOAL_UNROLL(1)
    for (int node = 0; node < n; node = arrays.merges()[node].end) {
      for_steps(team, skipped, arrays.merges()[node].rotations, [&](int k) {
        const Deflation<R> deflation = arrays.deflations()[node + k];
        T x = basis.matrix(row, deflation.kept);
        T y = basis.matrix(row, deflation.deflated);
        deflation.rotation.apply(x, y);
        basis.matrix(row, deflation.kept) = x;
        basis.matrix(row, deflation.deflated) = y;
      });
    }
  });
}

/// Packets [first, first + count) of the new column for root `index`, at most `Width` of them.
template <Form Kind, int Width, class View, bool Roomy, class R, class T>
SHOAL_DEVICE void combine_columns(const MergeArrays<R>& arrays, const Basis<View, Roomy>& basis,
                                  int index, int first, int count, Packet<T> (&sums)[Width]) {
  const int node = arrays.nodes()[index];
  const int end = node + arrays.merges()[node].poles;
  const Root<R> root = arrays.roots()[index];
  const R gain = arrays.gains()[index];
  unrolled<Width>([&](int u) { sums[u] = filled_packet(T{0}); });
  SHOAL_UNROLL(2)
  for (int i = node; i < end; ++i) {
    const Pole<R> pole = arrays.poles()[i];
    const R entry = vector_entry<Kind>(pole, i == node, root, basis.left) * gain;
    const Packet<T>* const column = packets(basis.matrix.column(arrays.columns()[i])) + first;
    unrolled<Width>([&](int u) {
      if (u < count) sums[u] = add_multiple(entry, Packet<T>{column[u]}, sums[u]);
    });
  }
}

/// Multiplies `basis` in place by the vectors of all a level's merges, from their poles, roots and
/// gains. The caller syncs before and after.
template <Form Kind, concepts::Team Team, class View, bool Roomy, class R>
SHOAL_DEVICE void apply_merges(const Team& team, const MergeArrays<R>& arrays, int n,
                               const Basis<View, Roomy>& basis) {
  using T = typename View::Scalar;
  constexpr int width = Roomy ? 8 : strip_packets(sizeof(T));
  const int length = packets_in<T>(basis.rows);
  const auto has_root = [&](int index) {
    const int node = arrays.nodes()[index];
    return index - node < arrays.merges()[node].poles;
  };
  const auto column_of = [&](int index) {
    return packets(basis.matrix.column(arrays.columns()[index]));
  };

  // With a lane for each column, results wait in registers until all have read the old ones, and
  // further lanes take further strips of rows. Otherwise they wait in `strip`.
  const bool direct = Roomy || n <= team.size();
  const int strips = direct ? team.size() / n : 1;
  const int own_strip = direct ? team.rank() / n : 0;
  SHOAL_UNROLL(1)
  for (int base = 0; base < length; base += strips * width) {
    const int first = base + own_strip * width;
    const int count = own_strip < strips ? length - first : 0;
    SHOAL_UNROLL(1)
    for (int start = 0; start < n; start += team.size()) {
      const int index = start + team.rank() - own_strip * n;
      const bool active = count > 0 && index < n && has_root(index);
      Packet<T> sums[width];
      if (active) combine_columns<Kind>(arrays, basis, index, first, count, sums);
      if (direct) team.sync();
      if (active) {
        Packet<T>* const to = direct ? column_of(index) + first : basis.strip + index * width;
        unrolled<width>([&](int u) {
          if (u < count) to[u] = sums[u];
        });
      }
    }
    if (!direct) {
      team.sync();
      for_lanes(team, 0, n, [&](int index) {
        for_steps(team, 0, has_root(index) ? smaller(count, +width) : 0,
                  [&](int u) { column_of(index)[first + u] = basis.strip[index * width + u]; });
      });
    }
  }
}

}  // namespace shoal::eigh_svd
