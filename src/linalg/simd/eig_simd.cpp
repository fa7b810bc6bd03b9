// eig: balancing, a Hessenberg form, the QR iteration and back substitution. It declines a matrix
// that needs a permutation or strong balancing, which linalg/eig has the safeguards for.
#include "linalg/simd/francis.hpp"
#include "linalg/simd/householder.hpp"
#include "linalg/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// gebal's scaling, with the norms of linalg/eig/balance.hpp. Leaves the factors in `scales`. Gives
/// the lanes that have no isolated eigenvalue, and whose factors are too close to spoil a vector.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> balance(Matrix<T> a, int n, Reals<T>* scales) {
  using R = Real<T>;
  using P = Pack<R>;
  constexpr int most_sweeps = 6;
  for (int i = 0; i < n; ++i) scales[i] = 1;
  Mask<R> served = Mask<R>::all();
  Mask<R> changed = served;
  for (int sweep = 0; sweep < most_sweeps && changed.any(); ++sweep) {
    changed = Mask<R>::none();
    for (int i = 0; i < n; ++i) {
      const Pack<T> diagonal = a(i, i);
      a(i, i) = Pack<T>(0);
      P column = 0;
      P row = 0;
      for (int k = 0; k < n; ++k) {
        column = add_square(a(k, i), column);
        row = add_square(a(i, k), row);
      }
      if (n > 1) served &= min(column, row) >= Limits<R>::underflow_floor;
      column = add_square(diagonal, column);
      row = add_square(diagonal, row);
      Mask<R> scales_here = served & (max(column, row) > 4 * min(column, row));
      if (scales_here.any()) {
        const P exponent = rounded(multiply_add(exponent_of(row / column), 0.25, 0.125));
        const P up = power_of_two(exponent);
        const P down = power_of_two(-exponent);
        column = sqrt(column);
        row = sqrt(row);
        scales_here &= multiply_add(column, up, row * down) < 0.95 * (column + row);
        for (int k = 0; k < n; ++k) {
          a(k, i) = a(k, i) * select(scales_here, up, 1);
          a(i, k) = a(i, k) * select(scales_here, down, 1);
        }
        scales[i] = scales[i] * select(scales_here, up, 1);
        changed |= scales_here;
      }
      a(i, i) = diagonal;
    }
  }
  P highest = scales[0];
  P lowest = scales[0];
  for (int i = 1; i < n; ++i) {
    highest = max(highest, scales[i]);
    lowest = min(lowest, scales[i]);
  }
  return served & ~changed & (highest <= 8 * lowest);
}

/// gehd2 and orghr. It clears what lies below the subdiagonal, and the spare lines.
template <class T>
SHOAL_SIMD_INLINE void reduce_to_hessenberg(Matrix<T> a, int n, Matrix<T> z, Pack<T>* tau) {
  const int count = n > 2 ? n - 2 : 0;
  for (int k = 0; k < count; ++k) {
    const int later = n - k - 1;
    const Line<T> v = a.column(k + 1, k);
    tau[k] = Householder<T>::make(v, later);
    Householder<T>::reflect_rows(a.from(0, k + 1), n, later, v, tau[k]);
    Householder<T>::reflect_columns(a.from(k + 1, k + 1), later, later, v, conj(tau[k]));
  }
  if (z.exists()) {
    Householder<T>::form_product(z, n, n, a, tau, count, 1);
    for (int i = 0; i < n; ++i) z(i, n) = Pack<T>(0);
  }
  for (int j = 0; j <= n; ++j) {
    for (int i = j + 2; i < n; ++i) a(i, j) = Pack<T>(0);
    a(n, j) = a(j, n) = Pack<T>(0);
  }
}

/// Finds the eigenvalues of a real H's 2x2 blocks. If there is a `z`, it also makes a complex Schur
/// form `t` and its `vectors` (rsf2csf), so that no lane's blocks set the course of what follows.
template <class R, class C = Complex<R>>
SHOAL_SIMD_INLINE void split_blocks(Matrix<R> h, int n, Matrix<R> z, Pack<C>* values, Matrix<C> t,
                                    Matrix<C> vectors) {
  const bool whole = z.exists();
  for_entries(whole ? n : 0, n, [&](int i, int j) {
    t(i, j) = Pack<C>(h(i, j));
    vectors(i, j) = Pack<C>(z(i, j));
  });
  for (int k = 0; k + 1 < n; ++k) {
    const Pack<R> below = h(k + 1, k);
    const Mask<R> active = abs(below) > 0;
    if (!active.any()) continue;
    const Pack<C> last(h(k + 1, k + 1));
    const BlockEigenvalues<R> block(h(k, k), h(k, k + 1), below, last.re);
    values[k] = select(active, last + block.far, values[k]);
    values[k + 1] = select(active, last + block.near, values[k + 1]);
    if (!whole) continue;

    // The block's first eigenvector is (far, below). This rotation's first column is a multiple.
    const Pack<R> scale = unit_scale(max(abs_max(block.far), abs(below)));
    const Pack<C> far = block.far * scale;
    const Pack<R> length = sqrt(add_square(below * scale, abs_squared(far)));
    const Pack<R> sine = zero_unless(active, below * scale / length);
    const Pack<C> cosine = select(active, far / length, Pack<C>(1));
    const auto rotate = [&](Pack<C> c, Pack<C>& x, Pack<C>& y) SHOAL_SIMD_LAMBDA {
      const Pack<C> first = multiply_add(sine, y, c * x);
      y = multiply_subtract(sine, x, conj(c) * y);
      x = first;
    };
    for (int j = k; j < n; ++j) rotate(conj(cosine), t(k, j), t(k + 1, j));
    for (int i = 0; i <= k; ++i) rotate(cosine, t(i, k), t(i, k + 1));
    for (int i = 0; i < n; ++i) rotate(cosine, vectors(i, k), vectors(i, k + 1));
  }
}

/// trevc: overwrites `z` with the eigenvectors of Z T Z^H, where T has these `values` on its
/// diagonal. `x` is workspace for n entries. Nothing keeps a vector from overflow.
template <class C>
void find_vectors(Matrix<C> t, int n, const Pack<C>* values, Matrix<C> z, Pack<C>* x) {
  using R = Real<C>;
  for (int j = n - 1; j > 0; --j) {
    const Pack<R> least = max(Limits<R>::epsilon * abs1(values[j]), Limits<R>::underflow_floor);
    // x holds the vector negated, but for its entry j, which is 1.
    for (int i = 0; i < j; ++i) x[i] = t(i, j);
    for (int k = j - 1; k >= 0; --k) {
      Pack<C> gap = values[k] - values[j];
      gap = select(abs1(gap) < least, Pack<C>(least), gap);
      const Pack<R> scale = unit_scale(abs_max(gap));
      const Pack<C> entry = x[k] * (Pack<C>(scale) / (gap * scale));
      x[k] = entry;
      for (int i = 0; i < k; ++i) x[i] = multiply_subtract(t(i, k), entry, x[i]);
    }
    subtract_product(z.column(0, j), z, Line<C>{x, 1}, n, j,
                     [&](int i, Pack<C> sum) SHOAL_SIMD_LAMBDA { z(i, j) = sum; });
  }
}

/// Undoes the balancing and normalizes. Of a real matrix, a real eigenvalue gets a real vector, and
/// a pair gets conjugate ones. Gives the lanes whose vectors are finite.
template <class T, class C>
SHOAL_SIMD_INLINE MaskOf<T> finish_vectors(Matrix<C> v, int n, const Pack<C>* values,
                                           const Reals<T>* scales) {
  using R = Real<T>;
  Mask<R> served = Mask<R>::all();
  for (int j = 0; j < n; ++j) {
    const Line<C> x = v.column(0, j);
    const Mask<R> is_real = is_complex_v<T> ? Mask<R>::none() : equal(values[j].im, 0);
    Peak<R> peak;
    for (int i = 0; i < n; ++i) {
      x[i] = x[i] * scales[i];
      peak.add(x[i]);
    }
    served &= peak.size() <= two_to<R>(Limits<R>::max_exponent / 2 - 8);
    // A real eigenvalue's own column of Z is real, and so is its vector but for rounding.
    for (int i = 0; i < n; ++i) x[i].im = zero_unless(~is_real, x[i].im);
    normalize(x, n);
    if (is_complex_v<T> || j == 0) continue;
    const Mask<R> is_second = values[j].im < 0;
    for (int i = 0; i < n; ++i) x[i] = select(is_second, conj(v(i, j - 1)), x[i]);
  }
  return served;
}

}  // namespace

template <class T>
void start(Set /*set*/, const EigJob& job, const Share& share) {
  using R = Real<T>;
  using C = Complex<R>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    const int n = job.n;
    const Matrix<T> h = scratch.template matrix<T>(job.h);
    const Matrix<T> z = scratch.template matrix<T>(job.z);
    const Matrix<C> triangle = scratch.template matrix<C>(job.triangle);
    const Matrix<C> vectors = scratch.template matrix<C>(job.vectors);
    Pack<C>* const values = scratch.template vector<C>(job.values);
    Reals<T>* const scales = scratch.vector(job.scales);

    // Entries far below the largest may matter once it is balanced, and must not underflow here.
    constexpr R widest_range = two_to<R>(-Limits<R>::max_exponent / 2);
    Mask<R> served = has_none_below(h, n, n, peak_of(h, n, n) * widest_range);
    const Reals<T> unscale = scale_matrix(h, n, n, served);
    served &= balance(h, n, scales);
    reduce_to_hessenberg(h, n, z, scratch.template vector<T>(job.tau));
    served = Francis<T>(h, n, z).iterate(served);

    for (int k = 0; k < n; ++k) values[k] = Pack<C>(real(h(k, k)), imag(h(k, k)));
    if constexpr (!is_complex_v<T>) split_blocks(h, n, z, values, triangle, vectors);
    if (z.exists()) {
      find_vectors(triangle, n, values, vectors, scratch.template vector<C>(job.row));
      served &= finish_vectors<T>(vectors, n, values, scales);
    }
    for (int k = 0; k < n; ++k) values[k] = with_plain_zero(values[k] * unscale);
    return declined_unless(served);
  });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(EigJob);
