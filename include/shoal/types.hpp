// The vocabulary that every operation shares: scalar types, devices, routes and operands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shoal {

/// Factorizations are computed in the first four. Integers are for indices and random bits, and the
/// narrow floats for sparse matrices and random numbers.
enum class Dtype : std::uint8_t {
  float32,
  float64,
  complex64,
  complex128,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float8_e4m3fn,
  float8_e5m2,
};

constexpr bool is_integer(Dtype dtype) {
  using enum Dtype;
  return dtype == int32 || dtype == int64 || dtype == uint8 || dtype == uint16 || dtype == uint32 ||
         dtype == uint64;
}

/// A float of fewer than 32 bits.
constexpr bool is_narrow(Dtype dtype) {
  using enum Dtype;
  return dtype == float16 || dtype == bfloat16 || dtype == float8_e4m3fn || dtype == float8_e5m2;
}

constexpr bool is_complex(Dtype dtype) {
  return dtype == Dtype::complex64 || dtype == Dtype::complex128;
}

constexpr bool is_single_precision(Dtype dtype) {
  return dtype == Dtype::float32 || dtype == Dtype::complex64;
}

/// The complex type of the same precision.
constexpr Dtype complex_dtype(Dtype dtype) {
  return is_single_precision(dtype) ? Dtype::complex64 : Dtype::complex128;
}

/// The real type of the same precision.
constexpr Dtype real_dtype(Dtype dtype) {
  return is_single_precision(dtype) ? Dtype::float32 : Dtype::float64;
}

constexpr std::size_t size_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::uint8:
    case Dtype::float8_e4m3fn:
    case Dtype::float8_e5m2:
      return 1;
    case Dtype::uint16:
    case Dtype::float16:
    case Dtype::bfloat16:
      return 2;
    case Dtype::float32:
    case Dtype::int32:
    case Dtype::uint32:
      return 4;
    case Dtype::complex128:
      return 16;
    case Dtype::float64:
    case Dtype::complex64:
    case Dtype::int64:
    case Dtype::uint64:
      return 8;
  }
  return 0;
}

/// What an input's address must be a multiple of.
constexpr std::size_t input_alignment(Dtype dtype) {
  return size_of(dtype) / (is_complex(dtype) ? 2 : 1);
}

enum class Platform : std::uint8_t { cpu, cuda, hip };

struct Device {
  Platform platform = Platform::cpu;
  int ordinal = 0;
};

/// Whose code does the work. `automatic` takes the fastest route that keeps shoal's contracts.
enum class Backend : std::uint8_t { automatic, native, vendor, magma };

std::string_view name(Dtype dtype);
std::string_view name(Platform platform);
std::string_view name(Backend backend);

/// A cudaStream_t or hipStream_t; null is the default stream. The CPU ignores it.
using Stream = void*;

/// A batch of matrices in the device's memory. Strides count elements. A vector is one column.
template <class Void>
struct Strided {
  Void* data = nullptr;
  std::int64_t batch_stride = 0;
  std::int64_t row_stride = 0;  ///< from (i, j) to (i + 1, j)
  std::int64_t col_stride = 0;  ///< from (i, j) to (i, j + 1)

  static constexpr Strided row_major(Void* data, std::int64_t rows, std::int64_t cols) {
    return {data, rows * cols, cols, 1};
  }
  static constexpr Strided column_major(Void* data, std::int64_t rows, std::int64_t cols) {
    return {data, rows * cols, 1, rows};
  }
};

/// Any strides will do, zero and negative too. Aligned to its real type, and never written.
using Input = Strided<const void>;

/// Rows or columns are contiguous and do not overlap. Aligned to the size of an element.
using Output = Strided<void>;

/// Scratch memory on the device, aligned to `workspace_alignment`. Its contents do not matter.
struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

inline constexpr std::size_t workspace_alignment = 16;

/// The values of a matrix's `info`. A positive value is the 1-based pivot that failed.
inline constexpr std::int32_t info_ok = 0;
inline constexpr std::int32_t info_not_finite = -1;
inline constexpr std::int32_t info_no_convergence = -2;
/// The function has no finite value at this matrix in its dtype, or the equation is singular.
inline constexpr std::int32_t info_outside_domain = -3;

}  // namespace shoal
