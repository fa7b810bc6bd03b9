// The passes over a matrix that come before and after LAPACK: copies between layouts, and the
// checks and scaling that shoal's contracts need. They use vector instructions, since up to order
// 100 or so a scalar pass costs as much as a factorization.
#pragma once

#include <optional>

#include "core/exponent.hpp"
#include "linalg/lapack/matrix.hpp"

namespace shoal::lapack {

/// `to` has the same sizes. It is either `from` itself or apart from it.
template <class T>
void copy(const ConstMatrix<T>& from, const Matrix<T>& to);

/// Sets to zero the entries (i, j) with i - j > `subdiagonals`.
template <class T>
void clear_below(const Matrix<T>& a, Int subdiagonals = 0);

/// Copies the lower triangle of a square matrix, and leaves zeros above it. With `hermitian`, the
/// diagonal loses its imaginary parts.
template <class T>
void copy_lower(const ConstMatrix<T>& from, const Matrix<T>& to, bool hermitian);

template <class T>
void conjugate(const Matrix<T>& a);

template <class T>
void scale(const Matrix<T>& a, Real<T> factor);

/// The largest max(|re|, |im|) of an entry, or infinity if one is not finite.
template <class T>
Real<T> peak(const ConstMatrix<T>& a);

template <class T>
bool all_finite(const ConstMatrix<T>& a) {
  return is_finite(peak(a));
}

/// Of the entries' moduli, with no scaling.
template <class T>
Real<T> sum_of_squares(const ConstMatrix<T>& a);

template <class R>
struct Extremes {
  R peak;
  R least;  ///< but for zeros

  /// Whether an entry is above 2^exponent, or is not zero and below 2^-exponent.
  [[nodiscard]] bool exceed(int exponent) const {
    return peak > power_of_two<R>(exponent) || least < power_of_two<R>(-exponent);
  }
};

template <class T>
Extremes<Real<T>> extremes(const ConstMatrix<T>& a);

/// While the largest part's exponent is within this of zero, every modulus is in the range that
/// LAPACK takes as it is. Some builds (SciPy 1.17.1's) do not undo geev's own scaling.
template <class R>
inline constexpr int unscaled_exponent = Limits<R>::max_exponent / 2 - Limits<R>::digits - 1;

/// Scales by a power of two into the range that LAPACK leaves alone. Returns the factor that undoes
/// this, or nothing for a matrix that is not finite: LAPACK may abort on one.
template <class T>
std::optional<Real<T>> scale_for_lapack(const Matrix<T>& a,
                                        int highest_exponent = unscaled_exponent<Real<T>>);

/// Gives a contiguous unit vector the phase of team/phase.hpp, and returns the factor.
template <class T>
T fix_phase(T* vector, Int length);

}  // namespace shoal::lapack
