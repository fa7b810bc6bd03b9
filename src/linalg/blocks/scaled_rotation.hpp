// Plane rotations of real or complex entries, which are scaled first so that any size will do.
#pragma once

#include "core/exponent.hpp"
#include "platform/roots.hpp"

namespace shoal {

/// The rotation that takes a pair of any size to (length, 0), and division by that length.
template <class T>
class ScaledRotation {
 public:
  using R = Real<T>;

  SHOAL_DEVICE ScaledRotation(T top, T bottom)
      : size_(larger(abs_max(top), abs_max(bottom))), scale_(unit_scale(size_)) {
    top = top * scale_;
    bottom = bottom * scale_;
    const R square = abs_squared(top) + abs_squared(bottom);
    const R inverse = rsqrt_of_normal(square);
    c_ = square == 0 ? T{1} : top * inverse;
    s_ = square == 0 ? T{0} : bottom * inverse;
    length_ = square == 0 ? 0 : square * inverse * power_of_two<R>(exponent_of(size_));
    inverse_ = inverse;
  }

  SHOAL_DEVICE void apply(T& top, T& bottom) const {
    const T turned = multiply_add(conj(c_), top, conj(s_) * bottom);
    bottom = multiply_add(-s_, top, c_ * bottom);
    top = turned;
  }

  [[nodiscard]] SHOAL_DEVICE R length() const { return length_; }

  /// x / length, as two products of which neither overflows unless the result does.
  [[nodiscard]] SHOAL_DEVICE T divided(T x) const { return x * scale_ * inverse_; }

 private:
  R size_;
  R scale_;
  R inverse_;
  R length_;
  T c_;
  T s_;
};

}  // namespace shoal
