// Scalars in another precision.
#pragma once

#include "core/scalar.hpp"

namespace shoal {

/// Real or complex as T is, in double precision.
template <class T>
using Wide = std::conditional_t<is_complex_v<T>, Complex<double>, double>;

template <class To, class From>
SHOAL_DEVICE To converted(From x) {
  if constexpr (is_complex_v<To>) {
    return {static_cast<Real<To>>(real(x)), static_cast<Real<To>>(imag(x))};
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace shoal
