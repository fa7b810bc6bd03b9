// Every dtype, back end and platform, with its fixed number in the C API.
#pragma once

#include <cstdint>

#include "shoal/shoal.h"
#include "shoal/types.hpp"

namespace shoal {

template <class Enum>
struct Numbered {
  Enum value;
  std::int32_t c_number;
};

inline constexpr Numbered<Dtype> dtypes[] = {
    {Dtype::float32, SHOAL_FLOAT32},
    {Dtype::float64, SHOAL_FLOAT64},
    {Dtype::complex64, SHOAL_COMPLEX64},
    {Dtype::complex128, SHOAL_COMPLEX128},
    {Dtype::int32, SHOAL_INT32},
    {Dtype::int64, SHOAL_INT64},
    {Dtype::uint8, SHOAL_UINT8},
    {Dtype::uint16, SHOAL_UINT16},
    {Dtype::uint32, SHOAL_UINT32},
    {Dtype::uint64, SHOAL_UINT64},
    {Dtype::float16, SHOAL_FLOAT16},
    {Dtype::bfloat16, SHOAL_BFLOAT16},
    {Dtype::float8_e4m3fn, SHOAL_FLOAT8_E4M3FN},
    {Dtype::float8_e5m2, SHOAL_FLOAT8_E5M2},
};

inline constexpr Numbered<Backend> backends[] = {
    {Backend::automatic, SHOAL_AUTO},
    {Backend::native, SHOAL_NATIVE},
    {Backend::vendor, SHOAL_VENDOR},
    {Backend::magma, SHOAL_MAGMA},
};

inline constexpr Numbered<Platform> platforms[] = {
    {Platform::cpu, SHOAL_CPU},
    {Platform::cuda, SHOAL_CUDA},
    {Platform::hip, SHOAL_HIP},
};

}  // namespace shoal
