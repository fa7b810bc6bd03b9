#include <array>
#include <cstddef>

#include "shoal/types.hpp"

namespace shoal {

std::string_view name(Dtype dtype) {
  constexpr std::array names{"float32", "float64",  "complex64",     "complex128", "int32",
                             "int64",   "uint8",    "uint16",        "uint32",     "uint64",
                             "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::string_view name(Platform platform) {
  constexpr std::array names{"cpu", "cuda", "hip"};
  return names.at(static_cast<std::size_t>(platform));
}

std::string_view name(Backend backend) {
  constexpr std::array names{"auto", "native", "vendor", "magma"};
  return names.at(static_cast<std::size_t>(backend));
}

}  // namespace shoal
