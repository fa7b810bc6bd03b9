// The kernel behind linalg/large/product.hpp: a block for each tile of c.
#pragma once

#include "linalg/large/launch.hpp"

namespace shoal::large {

struct Product {
  double alpha;
  Matrices a;
  Matrices b;
  double beta;
  Matrices c;
};

template <int Lanes>
struct ProductJob : Product {
  static constexpr int max_registers = 128;

  template <class T, class Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

inline constexpr int narrow_product_lanes = 64;
inline constexpr int wide_product_lanes = 256;

}  // namespace shoal::large
