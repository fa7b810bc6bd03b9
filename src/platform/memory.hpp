#pragma once

#include <cstddef>

#include "shoal/types.hpp"

namespace shoal {

/// Sets device memory to zero, in order on the stream.
void clear(Device device, void* memory, std::size_t bytes, Stream stream);

}  // namespace shoal
