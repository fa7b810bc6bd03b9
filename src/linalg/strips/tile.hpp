// A tile of a step in memory, and a lane's part of one in registers: see linalg/strips/job.hpp.
#pragma once

#include "linalg/strips/job.hpp"
#include "platform/tensor_cores.hpp"
#include "team/loops.hpp"
#include "team/precision.hpp"

namespace shoal::strips {

/// Two neighbouring entries of a column, which move in one access.
template <class T>
struct alignas(smaller<std::size_t>(2 * sizeof(T), 16)) Couple {
  T at[2];
};

/// Column-major, except that some columns have their halves exchanged. Then a fragment of the tile
/// is free of bank conflicts, and so is one of its transpose.
template <class T>
struct alignas(16) Tile {
  T entries[side * side];
  T spare[side];

  SHOAL_DEVICE T& operator()(int row, int col) {
    return entries[col * side + (row ^ (col & 2) * 2)];
  }

  /// Lane 4 g + t has rows 2 t and 2 t + 1 of column g.
  SHOAL_DEVICE Couple<T>& couple_of(int lane) {
    return reinterpret_cast<Couple<T>&>((*this)(2 * (lane & 3), lane >> 2));
  }

  /// The spare column, as an index for each row.
  SHOAL_DEVICE std::int32_t* indices() { return reinterpret_cast<std::int32_t*>(spare); }
};

/// A lane's four entries of 8 rows by 16 columns, in double precision: its couple of each half.
template <class T>
struct Fragment {
  static constexpr int parts = is_complex_v<T> ? 2 : 1;

  double part[parts][4] = {};

  static SHOAL_DEVICE int row(int lane, int e) { return 2 * (lane & 3) + (e & 1); }
  static SHOAL_DEVICE int col(int lane, int e) { return (lane >> 2) + side * (e >> 1); }

  SHOAL_DEVICE Wide<T> operator[](int e) const {
    if constexpr (is_complex_v<T>) {
      return {part[0][e], part[1][e]};
    } else {
      return part[0][e];
    }
  }

  template <class V>
  SHOAL_DEVICE void set(int e, V value) {
    part[0][e] = real(value);
    if constexpr (is_complex_v<T>) part[1][e] = value.im;
  }

  /// By a whole warp: adds V^H C, over every second row from row `e` on. `v` is entry e of the
  /// lane's couple of the tile V, and `read` gives each real of C.
  template <class Read>
  SHOAL_DEVICE void add_products(T v, const Fragment& c, int e, const Read& read) {
    unrolled<parts>([&](int p) {
      const double first = read(c.part[p][e]);
      const double second = read(c.part[p][e + 2]);
      gpu::multiply_fragments(first, second, real(v), part[p]);
      if constexpr (is_complex_v<T>)
        gpu::multiply_fragments(first, second, p == 0 ? gpu::negated(v.im) : v.im, part[1 - p]);
    });
  }
};

}  // namespace shoal::strips
