// The kernel behind linalg/blocked/product.hpp: a thread block for each tile of c.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::blocked {

/// c = alpha a b + beta c.
struct Gemm {
  double alpha;
  Matrices a;
  Matrices b;
  double beta;
  Matrices c;
  /// Split-k: the inner dimension is cut into this many slices, whose results follow each other in
  /// memory.
  int slices = 1;
};

/// Adds up the results of the slices, with a lane for each entry of c.
struct SliceSum {
  static constexpr int max_registers = 64;
  static constexpr int lanes = 64;

  Matrices results;
  Matrices c;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

template <int Lanes>
struct GemmJob : Gemm {
  static constexpr int max_registers = 128;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

inline constexpr int narrow_product_lanes = 64;
inline constexpr int wide_product_lanes = 256;

}  // namespace shoal::blocked
