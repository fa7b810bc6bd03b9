// A diagonal block of D, of order 1 or 2, and the symmetry of the matrix that it comes from.
#pragma once

#include "team/divisor.hpp"

namespace shoal::ldl {

/// A matrix equals its adjoint if it is `hermitian`, and otherwise its transpose.
struct Symmetry {
  bool hermitian = false;

  /// Entry (j, i), given entry (i, j).
  template <class T>
  [[nodiscard]] SHOAL_DEVICE T mirrored(T entry) const {
    return hermitian ? conj(entry) : entry;
  }

  template <class T>
  [[nodiscard]] SHOAL_DEVICE T on_diagonal(T entry) const {
    return hermitian ? T{real(entry)} : entry;
  }
};

/// Divides by a block with Cramer's rule, which is stable for Bunch and Kaufman's pivots (Higham,
/// 1997). A block of order 1 takes the same steps, so that a warp's teams do not diverge.
template <class T>
class PivotBlock {
 public:
  /// The rows (first, above) and (below, second), or `first` alone unless it `is_pair`.
  SHOAL_DEVICE PivotBlock(bool is_pair, T first, T above, T below, T second)
      : scale_(unit_scale(abs_max(is_pair ? below : first))),
        first_(first * scale_),
        above_(is_pair ? above * scale_ : T{0}),
        below_(is_pair ? below * scale_ : T{0}),
        second_(is_pair ? second * scale_ : T{1}),
        determinant_(multiply_add(first_, second_, -(above_ * below_))) {}

  [[nodiscard]] SHOAL_DEVICE bool is_singular() const { return determinant_.scaled == T{0}; }

  /// Replaces the row (x, y) by its product with the block's inverse. For order 1, y must be zero.
  SHOAL_DEVICE void divide(T& x, T& y) const {
    const T left = x * scale_;
    const T right = y * scale_;
    x = determinant_.multiplier(multiply_add(second_, left, -(below_ * right)));
    y = determinant_.multiplier(multiply_add(first_, right, -(above_ * left)));
  }

 private:
  Real<T> scale_;
  T first_;
  T above_;
  T below_;
  T second_;
  Divisor<T> determinant_;
};

}  // namespace shoal::ldl
