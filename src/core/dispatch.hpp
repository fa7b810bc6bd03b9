// From a run-time Dtype to a compile-time scalar.
#pragma once

#include "core/scalar.hpp"
#include "shoal/types.hpp"

namespace shoal {

/// Throws Error: kernels for real and complex scalars were asked for another dtype.
[[noreturn]] void refuse_scalar(Dtype dtype);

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
    case Dtype::complex128:
      return body.template operator()<Complex<double>>();
    default:
      refuse_scalar(dtype);
  }
}

/// One value for each scalar type.
template <class Value>
struct PerScalar {
  Value float32;
  Value float64;
  Value complex64;
  Value complex128;

  [[nodiscard]] const Value& operator[](Dtype dtype) const {
    return with_scalar(dtype, [this]<class T>() -> const Value& {
      if (is_complex_v<T>) return Limits<Real<T>>::single ? complex64 : complex128;
      return Limits<Real<T>>::single ? float32 : float64;
    });
  }
};

}  // namespace shoal
