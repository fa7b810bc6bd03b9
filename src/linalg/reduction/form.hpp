// What reflectors reduce a matrix to.
#pragma once

#include <cstdint>

namespace shoal::reduction {

enum class Form : std::uint8_t { triangular, bidiagonal, tridiagonal, hessenberg };

}  // namespace shoal::reduction
