// For a `*_simd.cpp` that reduces one matrix: its columns and vectors, padded with zeros to whole
// SIMD vectors.
#pragma once

#include "platform/simd/entries.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

/// The lines of one length.
template <class T>
struct Lines {
  using R = Real<T>;
  static constexpr int width = entries_in_vector<T>;

  int length;

  static SHOAL_SIMD_INLINE Entries<T> at(const T* line, int top) {
    return load<Entries<T>>(line + top);
  }

  /// With zeros down to this row.
  static SHOAL_SIMD_INLINE Entries<T> under(int row, int top, Entries<T> x) {
    return zero_unless(lanes_below<T>(row, top), Pack<R>(x)).each;
  }

  /// Of a line that has no padding.
  [[nodiscard]] SHOAL_SIMD_INLINE Entries<T> padded(const T* line, int top) const {
    return load_first(reinterpret_cast<const R*>(line + top),
                      smaller(length - top, width) * parts_in<T>);
  }

  /// Calls `body(top)` for the vectors of a line, from the one that has this row.
  template <class Body>
  SHOAL_SIMD_INLINE void for_vectors(unsigned row, const Body& body) const {
    for (auto top = static_cast<int>(row / width * width); top < length; top += width) body(top);
  }

  /// Turns a line that is zero above `head` into a reflector (larfg). Returns its tau.
  SHOAL_SIMD_INLINE T make_reflector(T* line, int head, R& beta) const {
    Pack<R> peaks = 0;
    for_vectors(
        head, [&](int top) SHOAL_SIMD_LAMBDA { peaks = max(peaks, abs(Pack<R>(at(line, top)))); });
    const R scale = scale_to_one(largest_of(peaks));
    const T alpha = line[head] * scale;
    Dot<R> squares;
    for_vectors(head, [&](int top) SHOAL_SIMD_LAMBDA {
      const Entries<T> x = under(head, top, at(line, top) * scale);
      squares.add(x, x);
      store(line + top, x);
    });
    const R tail = squares.total();
    const bool is_identity = tail == 0 && imag(alpha) == 0;
    const R norm = square_root(broadcast(abs_squared(alpha) + tail))[0];
    const R opposite = real(alpha) < 0 ? norm : -norm;
    const R scaled_beta = is_identity ? real(alpha) : opposite;
    const T gap = alpha - T{scaled_beta};
    const T inverse = is_identity ? T{0} : conj(gap) * (1 / abs_squared(gap));
    for_vectors(
        head, [&](int top) SHOAL_SIMD_LAMBDA { store(line + top, times(inverse, at(line, top))); });
    line[head] = T{1};
    beta = scaled_beta / scale;
    return is_identity ? T{0} : -gap * (1 / scaled_beta);
  }

  /// Copies what is under a reflector's head.
  SHOAL_SIMD_INLINE void write_tail(const T* line, int head, T* to) const {
    __builtin_memcpy(to + head + 1, line + head + 1, sizeof(T) * (length - head - 1));
  }
};

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
