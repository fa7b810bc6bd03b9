// The limits of some GPUs.
#pragma once

#include "shoal/devices.hpp"

namespace shoal::test {

inline constexpr std::size_t kib = 1024;

inline DeviceProperties t4() {
  return {.name = "T4", .processors = 40, .warp_width = 32, .on_chip_bytes = 64 * kib};
}

inline DeviceProperties l4() {
  return {.name = "L4", .processors = 58, .warp_width = 32, .on_chip_bytes = 99 * kib};
}

inline DeviceProperties a100() {
  return {.name = "A100",
          .processors = 108,
          .warp_width = 32,
          .on_chip_bytes = 163 * kib,
          .fp64_tensor_cores = true};
}

inline DeviceProperties mi300() {
  return {.name = "MI300X", .processors = 304, .warp_width = 64, .on_chip_bytes = 64 * kib};
}

inline DeviceProperties h200() {
  return {.name = "H200",
          .processors = 132,
          .warp_width = 32,
          .on_chip_bytes = 227 * kib,
          .fp64_tensor_cores = true};
}

}  // namespace shoal::test
