// The eigenvalues of a 2x2 block (a, b; c, d), and the real Schur form of a real one (lanv2).
#pragma once

#include "team/norms.hpp"
#include "team/rotation.hpp"

namespace shoal::eig {

/// The eigenvalues are d + p +- sqrt(p^2 + b c), with p = (a - d) / 2. These are p and the term
/// under the root, in units of 2^size and its square, chosen so that neither leaves the range.
template <class T>
struct Discriminant {
  using R = Real<T>;

  int size;
  T p;
  T product;  ///< b c
  T value;

  SHOAL_DEVICE Discriminant(T a, T b, R c, T d) : p((a - d) * R{0.5}), product(0) {
    size = exponent_of(abs_max(p));
    if (!(b == T{0})) {
      size = larger(size, (exponent_of(abs_max(b)) + exponent_of(std::fabs(c))) / 2);
      product = (b * power_of_two<R>(-size)) * (c * power_of_two<R>(-size));
    }
    p = p * power_of_two<R>(-size);
    value = multiply_add(p, p, product);
  }

  [[nodiscard]] SHOAL_DEVICE R unit() const { return power_of_two<R>(size); }
};

/// Rotates a real block with c != 0 in place: to triangular form if its eigenvalues are real, and
/// else so that a = d and b c < 0. Returns the rotation.
template <class R>
SHOAL_DEVICE PlaneRotation<R> standardize(R& a, R& b, R& c, R& d) {
  const Discriminant<R> roots(a, b, c, d);
  const bool is_real = roots.value >= 0;
  const R z = roots.p + std::copysign(std::sqrt(std::fabs(roots.value)), roots.p);
  if (!is_real && a == d) return {1, 0};

  // For real eigenvalues the rotation's first column is the eigenvector (z, c). For complex ones,
  // (b + c, a - d) lies at twice the angle of the rotation that makes the diagonal equal.
  R x = is_real ? z * roots.unit() : b + c;
  R y = is_real ? c : a - d;
  const int size = exponent_of(larger(std::fabs(x), std::fabs(y)));
  x *= power_of_two<R>(-size);
  y *= power_of_two<R>(-size);
  const R square = x * x + y * y;
  const R over_norm = rsqrt_of_normal(square);

  if (is_real) {
    a = d + z * roots.unit();
    if (roots.product != 0) d -= roots.product / z * roots.unit();
    b -= c;
    c = 0;
    return {x * over_norm, y * over_norm};
  }

  const R cosine_squared = R{0.5} * (1 + std::fabs(x) * over_norm);
  const R over_cosine = rsqrt_of_normal(cosine_squared);
  const R sign = std::copysign(R{1}, x);
  // The larger of the new b and c has no cancellation, and their product is the discriminant.
  const bool b_is_larger = (b > c) == (sign > 0);
  const R large = sign * R{0.5} * (square * over_norm * power_of_two<R>(size) + std::fabs(b - c));
  const R small = -sign * larger(std::fabs(roots.unit() / large * roots.value * roots.unit()),
                                 +Limits<R>::smallest);
  a = R{0.5} * (a + d);
  d = a;
  b = b_is_larger ? large : small;
  c = b_is_larger ? small : large;
  return {cosine_squared * over_cosine, R{-0.5} * sign * y * over_norm * over_cosine};
}

}  // namespace shoal::eig
