// From a run-time Dtype to a compile-time scalar.
#pragma once

#include "core/scalar.hpp"
#include "shoal/types.hpp"

namespace shoal {

/// Returns `body.template operator()<T>()` for the scalar type T that `dtype` names.
template <class Body>
decltype(auto) with_scalar(Dtype dtype, const Body& body) {
  switch (dtype) {
    case Dtype::float32:
      return body.template operator()<float>();
    case Dtype::float64:
      return body.template operator()<double>();
    case Dtype::complex64:
      return body.template operator()<Complex<float>>();
    default:
      return body.template operator()<Complex<double>>();
  }
}

}  // namespace shoal
