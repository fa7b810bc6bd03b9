// A module serves one platform: its GPU's if it has one.
#pragma once

#include "shoal/devices.hpp"

namespace shoal::bindings {

inline Platform own_platform() { return gpu_platform().value_or(Platform::cpu); }

inline Device own_device(int ordinal) { return {.platform = own_platform(), .ordinal = ordinal}; }

}  // namespace shoal::bindings
