// Copies a matrix to and from LAPACK's column-major layout, with the finiteness check and the
// scaling that shoal's contracts need.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/scalar.hpp"
#include "shoal/types.hpp"

namespace shoal::lapack {

/// While the largest part's exponent is within this of zero, every modulus is in the range that
/// LAPACK takes as it is. Some builds (SciPy 1.17.1's) do not undo geev's own scaling.
template <class R>
inline constexpr int unscaled_exponent = Limits<R>::max_exponent / 2 - Limits<R>::digits - 1;

/// A copy that transposes takes so many lines at a time, which stay in the cache.
inline constexpr int strip = 16;

/// Fills the columns of `a`, with no padding, from entry(i, j). Returns whether all are finite.
template <class T, class Entry>
bool load(T* a, int rows, int cols, const Entry& entry) {
  bool finite = true;
  for (int first = 0; first < rows; first += strip) {
    const int last = std::min(first + strip, rows);
    for (int j = 0; j < cols; ++j) {
      for (int i = first; i < last; ++i) {
        const T value = entry(i, j);
        a[i + std::int64_t{j} * rows] = value;
        finite &= is_finite(value);
      }
    }
  }
  return finite;
}

/// Fills the columns of `a`, with no padding, from entry(i, j), scaled by a power of two into the
/// range that LAPACK leaves alone. Returns the factor that undoes this, or nothing for a matrix
/// that is not finite: LAPACK may abort on one.
template <class T, class Entry>
std::optional<Real<T>> load_scaled(T* a, int rows, int cols, const Entry& entry,
                                   int highest_exponent = unscaled_exponent<Real<T>>) {
  using R = Real<T>;
  if (!load(a, rows, cols, entry)) return std::nullopt;
  T* const end = a + std::int64_t{rows} * cols;
  R largest = 0;
  std::for_each(a, end, [&](T value) { largest = std::max(largest, abs_max(value)); });

  const int exponent = largest == 0 ? 0 : std::ilogb(largest);
  const int shift = std::clamp(exponent, -unscaled_exponent<R>, highest_exponent) - exponent;
  if (shift == 0) return R{1};
  const R scale = std::ldexp(R{1}, shift);
  std::transform(a, end, a, [scale](T value) { return value * scale; });
  return 1 / scale;
}

/// A column-major array with leading dimension `rows`, as a function of (i, j).
template <class T>
auto columns(const T* a, std::int64_t rows) {
  return [=](std::int64_t i, std::int64_t j) { return a[i + j * rows]; };
}

template <class T>
bool all_finite(const T* entries, std::int64_t count) {
  return std::all_of(entries, entries + count, is_finite<T>);
}

/// Sets output(i, j) = entry(i, j) for one matrix of a batch, in the order of the output's memory.
template <class T, class Entry>
void write_output(const Output& output, std::int64_t index, std::int64_t rows, std::int64_t cols,
                  const Entry& entry) {
  T* const data = static_cast<T*>(output.data) + index * output.batch_stride;
  if (output.row_stride == 1) {
    for (std::int64_t j = 0; j < cols; ++j) {
      for (std::int64_t i = 0; i < rows; ++i) data[i + j * output.col_stride] = entry(i, j);
    }
  } else {
    for (std::int64_t first = 0; first < cols; first += strip) {
      const std::int64_t last = std::min(first + strip, cols);
      for (std::int64_t i = 0; i < rows; ++i) {
        for (std::int64_t j = first; j < last; ++j) {
          data[i * output.row_stride + j * output.col_stride] = entry(i, j);
        }
      }
    }
  }
}

}  // namespace shoal::lapack
