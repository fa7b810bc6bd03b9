// Where a launch goes, and the size of a GPU's grid.
#pragma once

#include <cstddef>

#include "shoal/types.hpp"

namespace shoal {

struct Queue {
  Device device;
  Stream stream = nullptr;
};

struct Grid {
  int blocks = 0;
  int threads = 0;
  std::size_t shared_bytes = 0;
};

}  // namespace shoal
