// Views of interleaved matrices, and the loops over them that several kernels share.
#pragma once

#include <cstddef>

#include "platform/simd/pack.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

template <class T>
struct Line {
  Pack<T>* data;
  std::ptrdiff_t step;

  SHOAL_SIMD_INLINE Pack<T>& operator[](int k) const { return data[k * step]; }
};

template <class T>
struct Matrix {
  Pack<T>* data;
  std::ptrdiff_t down;
  std::ptrdiff_t across;

  SHOAL_SIMD_INLINE Pack<T>& operator()(int i, int j) const { return data[i * down + j * across]; }

  /// Whether a place was taken for it.
  [[nodiscard]] SHOAL_SIMD_INLINE bool exists() const { return across != 0; }

  /// These start at entry (i, j).
  [[nodiscard]] SHOAL_SIMD_INLINE Matrix from(int i, int j) const {
    return {&(*this)(i, j), down, across};
  }
  [[nodiscard]] SHOAL_SIMD_INLINE Line<T> column(int i, int j) const {
    return {&(*this)(i, j), down};
  }
  [[nodiscard]] SHOAL_SIMD_INLINE Line<T> row(int i, int j) const {
    return {&(*this)(i, j), across};
  }

  [[nodiscard]] SHOAL_SIMD_INLINE Matrix transposed() const { return {data, across, down}; }
  [[nodiscard]] SHOAL_SIMD_INLINE Matrix rows_reversed(int rows) const {
    return {&(*this)(rows - 1, 0), -down, across};
  }
  [[nodiscard]] SHOAL_SIMD_INLINE Matrix columns_reversed(int cols) const {
    return {&(*this)(0, cols - 1), down, -across};
  }
};

template <class Body>
SHOAL_SIMD_INLINE void for_entries(int rows, int cols, const Body& body) {
  for (int j = 0; j < cols; ++j) {
    for (int i = 0; i < rows; ++i) body(i, j);
  }
}

template <class T>
SHOAL_SIMD_INLINE void set_identity(Matrix<T> a, int rows, int cols) {
  for_entries(rows, cols, [&](int i, int j) { a(i, j) = Pack<T>(0); });
  for (int k = 0; k < rows && k < cols; ++k) a(k, k) = Pack<T>(1);
}

template <class T>
SHOAL_SIMD_INLINE void conjugate(Matrix<T> a, int rows, int cols) {
  if (is_complex_v<T>) for_entries(rows, cols, [&](int i, int j) { a(i, j) = conj(a(i, j)); });
}

template <int N>
using Count = std::integral_constant<int, N>;

template <int Most, class Body>
SHOAL_SIMD_INLINE void last_tile(int first, int count, const Body& body) {
  if constexpr (Most > 0) {
    if (count == Most) return body(first, Count<Most>{});
    last_tile<Most - 1>(first, count, body);
  }
}

/// Covers [0, count) with calls of `body(first, size)`, where the size is a constant up to Width.
/// The sums of a tile stay in registers, and hide each other's latency.
template <int Width, class Body>
SHOAL_SIMD_INLINE void in_tiles(int count, const Body& body) {
  int first = 0;
  for (; first + Width <= count; first += Width) body(first, Count<Width>{});
  last_tile<Width - 1>(first, count - first, body);
}

template <class T>
inline constexpr int tile_width = is_complex_v<T> ? 2 : 4;

/// Calls `finish(i, y[i] - sum of a(i, l) x[l])` for each i below `count` in turn, with l below
/// `depth`. The entries of x are conjugated if it `Conjugates`.
template <bool Conjugates = false, class T, class Finish>
SHOAL_SIMD_INLINE void subtract_product(Line<T> y, Matrix<T> a, Line<T> x, int count, int depth,
                                        const Finish& finish) {
  in_tiles<tile_width<T>>(count, [&]<int Size>(int first, Count<Size>) SHOAL_SIMD_LAMBDA {
    Pack<T> rest[Size];
    unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA { rest[u] = y[first + u]; });
    for (int l = 0; l < depth; ++l) {
      const Pack<T> factor = Conjugates ? conj(x[l]) : x[l];
      unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA {
        rest[u] = multiply_subtract(a(first + u, l), factor, rest[u]);
      });
    }
    unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA { finish(first + u, rest[u]); });
  });
}

/// The largest part of the entries that it has seen, to six digits. It is not finite if one is not.
template <class R>
class Peak {
 public:
  SHOAL_SIMD_INLINE void add(Pack<R> entry) {
    // As integers, sizes are in order with NaN above all. Of a double, the high word decides.
    const Vector<std::int32_t> bits = abs(entry).bits();
    bits_ = bits_ < bits ? bits : bits_;
  }

  SHOAL_SIMD_INLINE void add(Pack<Complex<R>> entry) {
    add(entry.re);
    add(entry.im);
  }

  [[nodiscard]] SHOAL_SIMD_INLINE Pack<R> size() const { return as<Vector<R>>(bits_); }

 private:
  Vector<std::int32_t> bits_{};
};

template <class T>
SHOAL_SIMD_INLINE Reals<T> peak_of(Matrix<T> a, int rows, int cols) {
  Peak<Real<T>> peak;
  for_entries(rows, cols, [&](int i, int j) { peak.add(a(i, j)); });
  return peak.size();
}

template <class R>
SHOAL_SIMD_INLINE Mask<R> is_finite_size(Pack<R> size) {
  return size <= Limits<R>::largest;
}

/// The lanes in which each entry is zero, or has a part of at least `floor`.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> has_none_below(Matrix<T> a, int rows, int cols, Reals<T> floor) {
  MaskOf<T> found = MaskOf<T>::none();
  for_entries(rows, cols, [&](int i, int j) {
    const Reals<T> size = abs_max(a(i, j));
    found |= (size < floor) & (size > 0);
  });
  return ~found;
}

/// With entries and pivots within this factor of 1, what underflows is far below rounding.
template <class R>
inline constexpr R tame = two_to<R>(Limits<R>::max_exponent / 3);

/// The lanes in which no row of `a` is so small that a solution for it would need scaling.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> has_no_tiny_row(Matrix<T> a, int rows, int cols) {
  MaskOf<T> fine = MaskOf<T>::all();
  for (int i = 0; i < rows; ++i) {
    const Reals<T> peak = peak_of(a.from(i, 0), 1, cols);
    fine &= (peak >= 1 / tame<Real<T>>) | equal(peak, 0);
  }
  return fine;
}

/// x / pivot, which is exactly 1 for the pivot itself, so that a repeated row cancels.
template <class T>
SHOAL_SIMD_INLINE Pack<T> multiplier(Pack<T> x, Pack<T> pivot) {
  if constexpr (is_complex_v<T>) {
    const Pack<T> inverse = Pack<T>(1) / pivot;
    const Pack<T> estimate = x * inverse;
    return multiply_add(multiply_subtract(estimate, pivot, x), inverse, estimate);
  } else {
    return x / pivot;
  }
}

template <class T>
SHOAL_SIMD_INLINE void swap_where(MaskOf<T> where, Pack<T>& x, Pack<T>& y) {
  const Pack<T> kept = x;
  x = select(where, y, x);
  y = select(where, kept, y);
}

/// Swaps one row with a later one that differs from lane to lane. It visits only the rows that some
/// lane has chosen.
template <class R>
class Interchange {
 public:
  /// Each lane's `chosen` row is below `end`.
  SHOAL_SIMD_INLINE Interchange(int row, Pack<R> chosen, int end) : row_(row) {
    Pack<R> candidate = row;
    for (int i = row + 1; i < end; ++i) {
      candidate = candidate + 1;
      const Mask<R> where = equal(chosen, candidate);
      others_[count_] = i;
      masks_[count_] = where;
      count_ += static_cast<int>(where.any());
    }
  }

  template <class T>
  SHOAL_SIMD_INLINE void apply(Matrix<T> a, int cols) const {
    const int count = count_;
    if (count == 0) return;
    in_tiles<tile_width<T>>(cols, [&]<int Size>(int first, Count<Size>) SHOAL_SIMD_LAMBDA {
      Pack<T> own[Size];
      unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA { own[u] = a(row_, first + u); });
      for (int k = 0; k < count; ++k) {
        const Line<T> other = a.row(others_[k], first);
        const Mask<R> where = masks_[k];
        unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA { swap_where<T>(where, own[u], other[u]); });
      }
      unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA { a(row_, first + u) = own[u]; });
    });
  }

 private:
  Mask<R> masks_[lanes<R> + 1];
  int others_[lanes<R> + 1];
  int row_;
  int count_ = 0;
};

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
