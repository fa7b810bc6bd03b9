// Reflectors, and the QR factorization that is nothing else.
#include "linalg/simd/householder.hpp"
#include "linalg/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

template <class T>
SHOAL_SIMD_INLINE Reals<T> tail_square(Line<T> x, int count) {
  Reals<T> sum = 0;
  for (int i = 1; i < count; ++i) sum = add_square(x[i], sum);
  return sum;
}

/// Each column x of `a` becomes x - tau v (v^H x), with the conjugate of v if it `Conjugates`.
template <bool Conjugates, class T>
void reflect(Matrix<T> a, int rows, int cols, Line<T> v, Pack<T> tau) {
  in_tiles<tile_width<T>>(cols, [&]<int Size>(int first, Count<Size>) SHOAL_SIMD_LAMBDA {
    const Matrix<T> tile = a.from(0, first);
    Pack<T> weights[Size];
    unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA { weights[u] = tile(0, u); });
    for (int i = 1; i < rows; ++i) {
      const Pack<T> entry = Conjugates ? v[i] : conj(v[i]);
      unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA {
        weights[u] = multiply_add(entry, tile(i, u), weights[u]);
      });
    }
    unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA {
      weights[u] = tau * weights[u];
      tile(0, u) = tile(0, u) - weights[u];
    });
    for (int i = 1; i < rows; ++i) {
      const Pack<T> entry = Conjugates ? conj(v[i]) : v[i];
      unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA {
        tile(i, u) = multiply_subtract(entry, weights[u], tile(i, u));
      });
    }
  });
}

/// ormqr on the rows of `c`. Gives the lanes in which nothing overflowed or needed scaling.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> apply_product(const QrJob& job, Matrix<T> a, Pack<T>* tau,
                                          Matrix<T> c) {
  const MaskOf<T> served = has_no_tiny_row(c, job.sides, job.rows);
  if (job.conjugates) conjugate(a, job.rows, job.reflectors);
  for (int done = 0; done < job.reflectors; ++done) {
    const int k = job.adjoint ? done : job.reflectors - 1 - done;
    reflect<false>(c.transposed().from(k, 0), job.rows - k, job.sides, a.column(k, k),
                   job.adjoint == job.conjugates ? tau[k] : conj(tau[k]));
  }
  return served & is_finite_size(peak_of(c, job.sides, job.rows));
}

}  // namespace

template <class T>
Pack<T> Householder<T>::make(Line<T> x, int count) {
  using R = Real<T>;
  if (!is_complex_v<T> && count == 1) return Pack<T>(0);
  Reals<T> tail = tail_square(x, count);
  Reals<T> unscale = 1;
  Mask<R> needed = Mask<R>::all();
  const Mask<R> unsafe = (tail < Limits<R>::underflow_floor) |
                         (add_square(x[0], tail) > 1 / Limits<R>::underflow_floor);
  if (unsafe.any()) {
    Reals<T> peak = abs(imag(x[0]));
    for (int i = 1; i < count; ++i) peak = max(peak, abs_max(x[i]));
    needed = peak > 0;
    const Reals<T> scale = select(unsafe & needed, unit_scale(max(peak, abs_max(x[0]))), 1);
    for (int i = 0; i < count; ++i) x[i] = x[i] * scale;
    unscale = unit_scale(scale);
    tail = tail_square(x, count);
  }
  const Pack<T> alpha = x[0];
  const Reals<T> length = sqrt(add_square(alpha, tail));
  const Reals<T> beta = -with_sign_of(length, real(alpha));
  const Pack<T> pivot = alpha - Pack<T>(beta);
  const Pack<T> over_pivot = zero_unless(needed, Pack<T>(1) / pivot);
  for (int i = 1; i < count; ++i) x[i] = x[i] * over_pivot;
  x[0] = select(needed, Pack<T>(beta * unscale), alpha);
  return zero_unless(needed, -pivot / beta);
}

template <class T>
void Householder<T>::reflect_columns(const Matrix<T>& a, int rows, int cols, Line<T> v,
                                     const Pack<T>& tau) {
  reflect<false>(a, rows, cols, v, tau);
}

template <class T>
void Householder<T>::reflect_rows(const Matrix<T>& a, int rows, int cols, Line<T> v,
                                  const Pack<T>& tau) {
  // NOLINTNEXTLINE(readability-suspicious-call-argument): it is transposed
  reflect<is_complex_v<T>>(a.transposed(), cols, rows, v, tau);
}

template <class T>
void Householder<T>::factor(const Matrix<T>& a, int rows, int cols, Pack<T>* tau) {
  for (int k = 0; k < rows && k < cols; ++k) {
    tau[k] = make(a.column(k, k), rows - k);
    if (k + 1 < cols)
      reflect<false>(a.from(k, k + 1), rows - k, cols - k - 1, a.column(k, k), conj(tau[k]));
  }
}

template <class T>
void Householder<T>::form_product(const Matrix<T>& q, int rows, int cols,
                                  const Matrix<T>& reflectors, const Pack<T>* tau, int count,
                                  int shift) {
  set_identity(q, rows, cols);
  for (int k = count - 1; k >= 0; --k) {
    const int first = k + shift;
    const Line<T> v = reflectors.column(first, k);
    if (first + 1 < cols)
      reflect<false>(q.from(first, first + 1), rows - first, cols - first - 1, v, tau[k]);
    q(first, first) = Pack<T>(1) - tau[k];
    for (int i = 1; i < rows - first; ++i) q(first + i, first) = -tau[k] * v[i];
  }
}

template struct Householder<float>;
template struct Householder<double>;
template struct Householder<Complex<float>>;
template struct Householder<Complex<double>>;

template <class T>
void start(Set /*set*/, const QrJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    const Matrix<T> a = scratch.template matrix<T>(job.a);
    Pack<T>* const tau = scratch.template vector<T>(job.tau);
    Mask<R> served = Mask<R>::all();
    if (job.factors) {
      // Beyond that, a reflector's intermediate values could overflow.
      served = peak_of(a, job.rows, job.cols) <= two_to<R>(Limits<R>::max_exponent - 24);
      Householder<T>::factor(a, job.rows, job.cols, tau);
    }
    if (job.q.slot > 0) {
      Householder<T>::form_product(scratch.template matrix<T>(job.q), job.rows, job.q_cols, a, tau,
                                   job.reflectors, 0);
    }
    if (job.c.slot > 0) served = apply_product(job, a, tau, scratch.template matrix<T>(job.c));
    return declined_unless(served);
  });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(QrJob);
