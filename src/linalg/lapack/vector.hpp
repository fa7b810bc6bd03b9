// Vectors for host code, which is compiled for the baseline instruction set alone.
#pragma once

#include <cstring>

namespace shoal::lapack {

/// Every 64-bit processor has vectors of this size.
inline constexpr int vector_bytes = 16;

template <class Lane>
using Vector [[gnu::vector_size(vector_bytes)]] = Lane;

template <class Lane>
Vector<Lane> vector_at(const void* address) {
  Vector<Lane> lanes;
  std::memcpy(&lanes, address, vector_bytes);
  return lanes;
}

}  // namespace shoal::lapack
