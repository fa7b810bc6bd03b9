// A product of pivots that neither overflows nor underflows on the way.
#pragma once

#include <cmath>

#include "core/exponent.hpp"

namespace shoal::lu {

template <class T>
class Determinant {
 public:
  using R = Real<T>;

  /// It starts from 2^exponent.
  SHOAL_INLINE explicit Determinant(int exponent) : exponent_(exponent) {}

  SHOAL_INLINE void multiply(T factor) { fraction_ = reduced(fraction_ * reduced(factor)); }
  SHOAL_INLINE void negate() { fraction_ = -fraction_; }

  [[nodiscard]] SHOAL_INLINE Determinant times(const Determinant& other) const {
    Determinant product(exponent_ + other.exponent_);
    product.fraction_ = product.reduced(fraction_ * other.fraction_);
    return product;
  }

  /// Applies `function` to each of its numbers, by which it passes between lanes.
  template <class Function>
  [[nodiscard]] SHOAL_DEVICE Determinant map(const Function& function) const {
    Determinant mapped(function(exponent_));
    if constexpr (is_complex_v<T>) {
      mapped.fraction_ = {function(fraction_.re), function(fraction_.im)};
    } else {
      mapped.fraction_ = function(fraction_);
    }
    return mapped;
  }

  [[nodiscard]] SHOAL_INLINE T value() const {
    return fraction_ == T{0} ? T{0} : times_power_of_two(fraction_, exponent_);
  }

  /// Of modulus 1, or 0 for a singular matrix.
  [[nodiscard]] SHOAL_INLINE T sign() const {
    if (fraction_ == T{0}) return T{0};
    if constexpr (is_complex_v<T>) {
      return {fraction_.re / modulus(), fraction_.im / modulus()};
    } else {
      return std::isnan(fraction_) ? fraction_ : std::copysign(R{1}, fraction_);
    }
  }

  [[nodiscard]] SHOAL_INLINE R log_abs() const {
    constexpr auto log_of_two = static_cast<R>(M_LN2);
    return std::log(modulus()) + static_cast<R>(exponent_) * log_of_two;
  }

 private:
  /// Adds the exponent of `x` to the running one, and returns its fraction.
  SHOAL_INLINE T reduced(T x) {
    const int exponent = exponent_of(abs_max(x));
    exponent_ += exponent;
    return x * power_of_two<R>(-exponent);
  }

  [[nodiscard]] SHOAL_INLINE R modulus() const {
    return is_complex_v<T> ? std::sqrt(abs_squared(fraction_)) : abs1(fraction_);
  }

  T fraction_{1};
  int exponent_;
};

}  // namespace shoal::lu
