// Tridiagonal systems, by Gaussian elimination with partial pivoting (gtsv). It declines one that
// is singular, or has entries or pivots near the ends of the range.
#include "linalg/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

template <class T>
struct Diagonals {
  Pack<T>* lower;
  Pack<T>* middle;
  Pack<T>* upper;
};

/// Leaves U's diagonal in `middle` and its two superdiagonals in `upper` and `lower`, and updates
/// the columns of x.
template <class T>
SHOAL_SIMD_INLINE void eliminate(Diagonals<T> a, int n, Matrix<T> x, int sides) {
  Pack<T> kept[] = {a.middle[0], a.upper[0], Pack<T>(0)};
  for (int i = 0; i + 1 < n; ++i) {
    Pack<T> other[] = {a.lower[i + 1], a.middle[i + 1], a.upper[i + 1]};
    const MaskOf<T> swaps = abs1(other[0]) > abs1(kept[0]);
    unrolled<3>([&](int k) SHOAL_SIMD_LAMBDA { swap_where<T>(swaps, kept[k], other[k]); });
    const Pack<T> factor = multiplier(other[0], kept[0]);
    a.middle[i] = kept[0];
    a.upper[i] = kept[1];
    a.lower[i] = kept[2];
    kept[0] = multiply_subtract(factor, kept[1], other[1]);
    kept[1] = multiply_subtract(factor, kept[2], other[2]);
    kept[2] = Pack<T>(0);
    for (int side = 0; side < sides; ++side) {
      swap_where<T>(swaps, x(i, side), x(i + 1, side));
      x(i + 1, side) = multiply_subtract(factor, x(i, side), x(i + 1, side));
    }
  }
  a.middle[n - 1] = kept[0];
}

template <class T>
SHOAL_SIMD_INLINE void substitute(Diagonals<T> u, int n, Matrix<T> x, int sides) {
  for (int i = n - 1; i >= 0; --i) {
    for (int side = 0; side < sides; ++side) {
      Pack<T> rest = x(i, side);
      if (i + 2 < n) rest = multiply_subtract(u.lower[i], x(i + 2, side), rest);
      if (i + 1 < n) rest = multiply_subtract(u.upper[i], x(i + 1, side), rest);
      x(i, side) = rest / u.middle[i];
    }
  }
}

}  // namespace

template <class T>
void start(Set /*set*/, const TridiagonalJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    const int n = job.n;
    const Diagonals<T> a{scratch.template vector<T>(job.lower),
                         scratch.template vector<T>(job.middle),
                         scratch.template vector<T>(job.upper)};
    const Matrix<T> x = scratch.template matrix<T>(job.x);
    a.lower[0] = a.upper[n - 1] = Pack<T>(0);
    Peak<R> peak;
    for (int i = 0; i < n; ++i) {
      peak.add(a.lower[i]);
      peak.add(a.middle[i]);
      peak.add(a.upper[i]);
    }
    Mask<R> served = peak.size() <= tame<R>;
    eliminate(a, n, x, job.sides);
    for (int i = 0; i < n; ++i) served &= abs1(a.middle[i]) >= 1 / tame<R>;
    substitute(a, n, x, job.sides);
    return declined_unless(served & is_finite_size(peak_of(x, n, job.sides)));
  });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(TridiagonalJob);
