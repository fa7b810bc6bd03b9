// The values of sparse and dense operands inside a kernel: how they are stored, and summed.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/dispatch.hpp"
#include "core/views.hpp"
#include "sparse/matrices.hpp"
#include "team/loops.hpp"
#include "team/precision.hpp"

namespace shoal::sparse {

/// Stands for all the floats of 8 and 16 bits.
struct Narrow {};

template <class T>
inline constexpr bool is_narrow_v = std::is_same_v<T, Narrow>;

template <class T>
using Sum = std::conditional_t<is_narrow_v<T>, float, T>;

/// For a running sum of any length: in single precision it would stall at 2^24 terms.
template <class T>
using LongSum = Wide<Sum<T>>;

/// `with_scalar`, but T is Narrow for a float of 8 or 16 bits.
template <class Body>
void with_values(Dtype dtype, const Body& body) {
  if (is_narrow(dtype)) {
    body.template operator()<Narrow>();
  } else {
    with_scalar(dtype, body);
  }
}

/// Consecutive entries of a row of a dense operand, for one vectorized access.
template <class S, int Width>
struct alignas(Width * sizeof(S)) Bundle {
  S at[Width];
};

/// One matrix, or one vector, of a batch. Its sides may pass 2^31.
template <class T, class Void = const void>
class Values {
 public:
  using S = Sum<T>;

  SHOAL_DEVICE Values(const Strided<Void>& batch, std::int64_t item, const NarrowFormat& format)
      : format_(format),
        data_(static_cast<ByteOf<Void>*>(batch.data) + item * batch.batch_stride * bytes()),
        row_stride_(batch.row_stride * bytes()),
        col_stride_(batch.col_stride * bytes()) {}

  SHOAL_DEVICE S operator()(std::int64_t i, std::int64_t j = 0) const {
    const std::byte* at = address(i, j);
    if constexpr (is_narrow_v<T>) {
      return format_.decode(bytes() == 1 ? *reinterpret_cast<const std::uint8_t*>(at)
                                         : *reinterpret_cast<const std::uint16_t*>(at));
    } else if constexpr (is_complex_v<T>) {
      const auto* parts = reinterpret_cast<const Real<T>*>(at);
      return {parts[0], parts[1]};
    } else {
      return *reinterpret_cast<const T*>(at);
    }
  }

  SHOAL_DEVICE void set(std::int64_t i, std::int64_t j, S value) const {
    std::byte* at = address(i, j);
    if constexpr (is_narrow_v<T>) {
      const std::uint32_t code = format_.encode(value);
      if (bytes() == 1) *reinterpret_cast<std::uint8_t*>(at) = code;
      if (bytes() == 2) *reinterpret_cast<std::uint16_t*>(at) = code;
    } else {
      *reinterpret_cast<T*>(at) = value;
    }
  }

  /// The submatrix from (row, col) on, with its address kept in a register for a loop.
  [[nodiscard]] SHOAL_DEVICE Values from(std::int64_t row, std::int64_t col = 0) const {
    Values rest = *this;
    rest.data_ = address(row, col);
    forget(rest.data_);
    forget(rest.row_stride_);
    return rest;
  }

  /// Whether a bundle that starts at a multiple of its width can be moved in one access.
  template <int Width>
  [[nodiscard]] SHOAL_DEVICE bool has_bundles() const {
    const auto offsets = reinterpret_cast<std::uintptr_t>(data_) | row_stride_;
    return !is_narrow_v<T> && (Width == 1 || col_stride_ == bytes()) &&
           offsets % sizeof(Bundle<S, Width>) == 0;
  }

  [[nodiscard]] SHOAL_DEVICE ByteOf<Void>* address(std::int64_t i, std::int64_t j) const {
    return data_ + i * row_stride_ + j * col_stride_;
  }

 private:
  [[nodiscard]] SHOAL_DEVICE int bytes() const {
    return is_narrow_v<T> ? format_.bytes() : static_cast<int>(sizeof(T));
  }

  NarrowFormat format_;
  ByteOf<Void>* data_;
  std::int64_t row_stride_;  // in bytes
  std::int64_t col_stride_;
};

/// Copies a value of any dtype from one vector of a batch to another.
SHOAL_DEVICE void copy_value(Dtype dtype, std::int64_t item, const Input& from, std::int64_t source,
                             const Output& to, std::int64_t target) {
  const std::size_t bytes = size_of(dtype);
  const void* given = advanced(from, bytes, item, source).data;
  void* copy = advanced(to, bytes, item, target).data;
  if (bytes == 1) *static_cast<std::uint8_t*>(copy) = *static_cast<const std::uint8_t*>(given);
  if (bytes == 2) *static_cast<std::uint16_t*>(copy) = *static_cast<const std::uint16_t*>(given);
  for (std::size_t word = 0; word < bytes / 4; ++word) {
    static_cast<std::uint32_t*>(copy)[word] = static_cast<const std::uint32_t*>(given)[word];
  }
}

}  // namespace shoal::sparse
