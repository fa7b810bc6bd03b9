// exp, log or a power of a Hermitian matrix's eigenvalues, and its divided differences.
#pragma once

#include <numbers>

#include "core/scalar.hpp"
#include "linalg/eigh_svd/spectral_function.hpp"

namespace shoal::eigh_svd {

/// Its values are of type T, and are NaN where the principal branch has no finite one.
template <class T>
class ScalarFunction {
 public:
  using R = Real<T>;

  /// For a matrix of order n, whose eigenvalues run from `lowest` to `highest`.
  SHOAL_DEVICE ScalarFunction(const SpectralFunction& function, int n, R lowest, R highest)
      : function_(function),
        floor_(static_cast<R>(function.floor)),
        power_(static_cast<R>(function.power)),
        rounding_(8 * std::sqrt(static_cast<R>(n)) * Limits<R>::epsilon *
                  larger(-lowest, highest)) {}

  SHOAL_DEVICE T operator()(R eigenvalue) const {
    const R x = argument(eigenvalue);
    const R size = std::fabs(x);
    T value{0};
    if (is(Kind::exp)) {
      value = std::exp(x);
    } else if (is(Kind::log)) {
      value = number(std::log(size), x < 0 ? std::numbers::pi_v<R> : 0);
    } else {
      value = power_ == R{0.5} ? std::sqrt(size) : std::pow(size, power_);
      if (x < 0) {
        value =
            value * number(static_cast<R>(function_.turn_re), static_cast<R>(function_.turn_im));
      }
    }
    return is_finite(x) && is_finite(value) ? value : not_a_number<T>();
  }

  /// (f(a) - f(b)) / (a - b) without cancellation, or f'(a) where they are equal. `fa` and `fb` are
  /// the values there.
  [[nodiscard]] SHOAL_DEVICE T divided_difference(R a, R b, T fa, T fb) const {
    if (!is_finite(fa) || !is_finite(fb)) return not_a_number<T>();
    if (a < floor_ && b < floor_) return T{0};
    const R x = argument(a);
    const R y = argument(b);
    const bool swaps = is(Kind::exp) ? x < y : std::fabs(x) < std::fabs(y);
    T result = slope(swaps ? y : x, swaps ? x : y, swaps ? fb : fa, swaps ? fa : fb);
    if (a < floor_ || b < floor_) result = result * ((x - y) / (a - b));
    return is_finite(result) ? result : not_a_number<T>();
  }

 private:
  using Kind = SpectralFunction::Kind;

  [[nodiscard]] SHOAL_DEVICE bool is(Kind kind) const { return function_.kind == kind; }

  static SHOAL_DEVICE T number(R re, R im) {
    if constexpr (is_complex_v<T>) {
      return {re, im};
    } else {
      return im == 0 ? re : not_a_number<R>();
    }
  }

  /// Where the negative axis is a branch cut, an eigenvalue that only rounding put there is zero.
  [[nodiscard]] SHOAL_DEVICE R argument(R eigenvalue) const {
    if (eigenvalue < floor_) return floor_;
    const bool has_cut = !is(Kind::exp) && !function_.is_whole_power;
    return has_cut && eigenvalue < 0 && eigenvalue >= -rounding_ ? 0 : eigenvalue;
  }

  /// `big` is the larger argument: for exp with its sign, else in size.
  [[nodiscard]] SHOAL_DEVICE T slope(R big, R small, T at_big, T at_small) const {
    const R gap = small - big;
    if (is(Kind::exp)) return gap == 0 ? at_big : at_big * (std::expm1(gap) / gap);
    if (big == 0) {
      if (power_ == 0 || power_ > 1) return T{0};
      return power_ == 1 ? T{1} : not_a_number<T>();
    }
    if (gap == 0) return is(Kind::log) ? T{1 / big} : over(at_big * power_, big);
    const R ratio = small / big;
    if (ratio >= Limits<R>::smallest) {
      const R logarithm = ratio > R{0.5} ? std::log1p(gap / big) : std::log(ratio);
      if (is(Kind::log)) return T{logarithm / gap};
      const R exponent = power_ * logarithm;
      if (std::fabs(exponent) < 1) return over(at_big * std::expm1(exponent), gap);
    }
    return over(at_small - at_big, gap);
  }

  static SHOAL_DEVICE T over(T x, R y) {
    return number(real(x) / y, is_complex_v<T> ? imag(x) / y : 0);
  }

  const SpectralFunction& function_;
  R floor_;
  R power_;
  R rounding_;
};

}  // namespace shoal::eigh_svd
