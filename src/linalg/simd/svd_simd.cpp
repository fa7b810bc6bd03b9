// svd, polar and pinv: Hestenes's method for square matrices up to order 4, and otherwise a
// reduction and the QR iteration. These are the methods of linalg/svd, with masks for branches.
#include "linalg/simd/householder.hpp"
#include "linalg/simd/kernel.hpp"
#include "linalg/simd/product.hpp"
#include "linalg/simd/spectrum.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// A = U diag(values) V^H. Without vectors, U and V have no rows.
template <class T>
struct Factors {
  Matrix<T> u;
  Matrix<T> v;
  int u_rows;
  int v_rows;
  Reals<T>* values;
};

/// Rotates pairs of columns of `a`, and of V, until they are orthogonal. Gives the lanes that got
/// there.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> orthogonalize(Matrix<T> a, int n, Matrix<T> v, int v_rows) {
  using R = Real<T>;
  constexpr R tolerance = 4 * Limits<R>::epsilon * Limits<R>::epsilon;
  set_identity(v, v_rows, n);
  Mask<R> rotated = Mask<R>::all();
  for (int sweep = 0; sweep < max_jacobi_sweeps && rotated.any(); ++sweep) {
    rotated = Mask<R>::none();
    for (int p = 0; p + 1 < n; ++p) {
      for (int q = p + 1; q < n; ++q) {
        Reals<T> first = abs_squared(a(0, p));
        Reals<T> second = abs_squared(a(0, q));
        Pack<T> overlap = conj(a(0, p)) * a(0, q);
        for (int i = 1; i < n; ++i) {
          first = add_square(a(i, p), first);
          second = add_square(a(i, q), second);
          overlap = multiply_add(conj(a(i, p)), a(i, q), overlap);
        }
        // A column of rounding noise may only shrink, and never get orthogonal.
        const Reals<T> both = first + second;
        const Reals<T> product = multiply_add(tolerance * both, both, first * second);
        const Mask<R> active =
            abs_squared(overlap) > multiply_add(tolerance, product, Limits<R>::underflow_floor);
        if (!active.any()) continue;
        rotated |= active;
        const Rotation<T> rotation = JacobiRotation<T>(first, second, overlap, active).rotation;
        rotation.apply(a, n, p, q);
        rotation.apply(v, v_rows, p, q);
      }
    }
  }
  return ~rotated;
}

/// U comes from a QR factorization of the orthogonal columns, so it is unitary whatever their
/// lengths. Leaves the values sorted, and gives the lanes that it served.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> jacobi(Matrix<T> a, int n, const Factors<T>& out, Pack<T>* tau) {
  using R = Real<T>;
  Mask<R> served = orthogonalize(a, n, out.v, out.v_rows);
  for (int j = 0; j < n; ++j) {
    const Reals<T> scale = unit_scale(peak_of(a.from(0, j), n, 1));
    Reals<T> square = 0;
    for (int i = 0; i < n; ++i) {
      a(i, j) = with_plain_zero(a(i, j));
      square = add_square(a(i, j) * scale, square);
    }
    out.values[j] = sqrt(square) * unit_scale(scale);
  }
  sort_values<true>(out.values, n, [&](const Interchange<R>& interchange) SHOAL_SIMD_LAMBDA {
    interchange.apply(a.transposed(), out.v_rows);
    interchange.apply(out.v.transposed(), out.v_rows);
  });
  if (out.v_rows == 0) return served;
  Householder<T>::factor(a, n, n, tau);
  Householder<T>::form_product(out.u, n, n, a, tau, n, 0);
  for_entries(n, n,
              [&](int i, int j) { out.u(i, j) = negated_if(real(a(j, j)) < 0, out.u(i, j)); });
  return served;
}

/// gebd2. The left reflectors stay in the columns of `a`, and the right ones in its rows.
template <class T>
SHOAL_SIMD_INLINE void reduce_to_bidiagonal(Matrix<T> a, int rows, int n, Bands<Real<T>> bands,
                                            Matrix<T> tau) {
  for (int k = 0; k < n; ++k) {
    tau(k, 0) = Householder<T>::make(a.column(k, k), rows - k);
    bands.diagonal[k] = real(a(k, k));
    bands.coupling[k] = 0;
    const int later = n - k - 1;
    if (later == 0) break;
    Householder<T>::reflect_columns(a.from(k, k + 1), rows - k, later, a.column(k, k),
                                    conj(tau(k, 0)));
    conjugate(a.from(k, k + 1), 1, later);
    tau(k, 1) = Householder<T>::make(a.row(k, k + 1), later);
    bands.coupling[k] = real(a(k, k + 1));
    Householder<T>::reflect_rows(a.from(k + 1, k + 1), rows - k - 1, later, a.row(k, k + 1),
                                 tau(k, 1));
  }
}

template <class R>
SHOAL_SIMD_INLINE Pack<R> away_from_zero(Pack<R> x, R floor) {
  return x + with_sign_of(floor, x);
}

/// The rotation that takes (x, y) to (length, 0), for an x that may change by far less than the
/// iteration's floor.
template <class R>
SHOAL_SIMD_INLINE Rotation<R> rotation_onto_first(Pack<R> x, Pack<R> y, Pack<R>& length) {
  x = away_from_zero(x, static_cast<R>(Limits<R>::single ? 0x1p-62 : 0x1p-500));
  length = sqrt(add_square(x, y * y));
  return {x / length, y / length};
}

/// The QR iteration of linalg/svd/iteration.hpp. Each step writes the bands as if it were its
/// lane's last. Gives the lanes that converged.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> iterate(Bands<Real<T>> bands, int n, const Factors<T>& out) {
  using R = Real<T>;
  using P = Pack<R>;
  constexpr R floor = Limits<R>::single ? 0x1p-40 : 0x1p-330;
  P* const d = bands.diagonal;
  P* const e = bands.coupling;
  const auto sweep = [&](const Window<R>& window, P first, P corner, P second) SHOAL_SIMD_LAMBDA {
    // Wilkinson's shift, less the square of `second`.
    P half_gap = add_square(corner, (first - second) * (first + second)) * 0.5;
    const P off = corner * second;
    const P scale = unit_scale(max(abs(half_gap), abs(off)));
    half_gap = half_gap * scale;
    const P radius = max(sqrt(add_square(half_gap, abs_squared(off * scale))), Limits<R>::epsilon);
    const P offset = -off * (off * scale / (half_gap + signed_like(radius, half_gap)));

    P diagonal = 0;
    P coupling = 0;
    P ahead = 0;
    P bulge = 0;
    P index = window.begin;
    for (int k = window.begin; k < window.end; ++k, index = index + 1) {
      const Mask<R> active = window.has_step(index);
      const Mask<R> goes_on = active & (window.low < index);
      const P top = select(active, away_from_zero(d[k], floor), 1);
      diagonal = select(goes_on, diagonal, top);
      coupling = select(goes_on, coupling, e[k]);
      ahead = select(goes_on, ahead, ((top - second) * (top + second) - offset) / top);
      bulge = select(goes_on, bulge, e[k]);

      P length;
      const Rotation<R> right = rotation_onto_first(ahead, bulge, length);
      if (k > 0) e[k - 1] = select(goes_on, length, e[k - 1]);
      right.apply(diagonal, coupling);
      P next = away_from_zero(d[k + 1], floor);
      const Rotation<R> left = rotation_onto_first(diagonal, right.s * next, length);
      next = next * right.c;
      left.apply(coupling, next);
      d[k] = select(active, length, d[k]);
      d[k + 1] = select(active, zero_unless(abs(next) > 4 * floor, next), d[k + 1]);
      e[k] = select(active, coupling, e[k]);
      ahead = coupling;
      bulge = left.s * e[k + 1];
      diagonal = next;
      coupling = left.c * e[k + 1];
      left.only_where(active).apply(out.u, out.u_rows, k, k + 1);
      right.only_where(active).apply(out.v, out.v_rows, k, k + 1);
    }
  };
  return sweep_until_diagonal<R>(bands, n, 2 * Limits<R>::epsilon, floor, sweep);
}

/// Leaves the values sorted, and gives the lanes that it served.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> reduce_and_iterate(const SvdJob& job, Scratch<Real<T>> scratch,
                                               const Factors<T>& out) {
  using R = Real<T>;
  const int n = job.cols;
  const Matrix<T> a = scratch.template matrix<T>(job.a);
  const Matrix<T> tau = scratch.template matrix<T>(job.tau);
  const Bands<R> bands{out.values, scratch.vector(job.coupling)};
  reduce_to_bidiagonal(a, job.rows, n, bands, tau);
  if (out.v_rows > 0) {
    Householder<T>::form_product(out.u, job.rows, job.left_cols, a, &tau(0, 0), n, 0);
    Householder<T>::form_product(out.v, n, n, a.transposed(), &tau(0, 1), n - 1, 1);
  }
  const Mask<R> served = ~bands.is_graded_upward(n);
  const Mask<R> converged = iterate(bands, n, out);
  for (int j = 0; j < n; ++j) {
    const Mask<R> negative = out.values[j] < 0;
    for (int i = 0; i < out.v_rows; ++i) out.v(i, j) = negated_if(negative, out.v(i, j));
    out.values[j] = abs(out.values[j]);
  }
  sort_values<true>(out.values, n, [&](const Interchange<R>& interchange) SHOAL_SIMD_LAMBDA {
    interchange.apply(out.u.transposed(), out.u_rows);
    interchange.apply(out.v.transposed(), out.v_rows);
  });
  return served & converged;
}

/// The caller's right vectors choose the phases, and the other side takes the same.
template <class T>
SHOAL_SIMD_INLINE void normalize_vectors(const SvdJob& job, const Factors<T>& out) {
  const int leading_rows = job.transposed ? out.u_rows : out.v_rows;
  const int other_rows = job.transposed ? out.v_rows : out.u_rows;
  for (int j = 0; j < (job.transposed ? job.left_cols : job.cols); ++j) {
    const Pack<T> phase = normalize((job.transposed ? out.u : out.v).column(0, j), leading_rows);
    if (j >= job.cols) continue;
    const Line<T> x = (job.transposed ? out.v : out.u).column(0, j);
    Reals<T> square = 0;
    for (int i = 0; i < other_rows; ++i) square = add_square(x[i], square);
    const Pack<T> factor = phase / sqrt(square);
    for (int i = 0; i < other_rows; ++i) x[i] = with_plain_zero(x[i] * factor);
  }
}

/// The lanes in which the orthogonal `q` has a negative determinant, by the elimination of
/// linalg/eigh_svd/recomposition.hpp. It overwrites `q`.
template <class R>
SHOAL_SIMD_INLINE Mask<R> reverses_orientation(Matrix<R> q, int n) {
  Mask<R> odd = Mask<R>::none();
  for (int k = 0; k < n; ++k) {
    odd = odd ^ (q(k, k) < 0);
    const Pack<R> over_pivot = 1 / (q(k, k) + signed_like(Pack<R>(1), q(k, k)));
    for (int j = k + 1; j < n; ++j) {
      const Pack<R> factor = q(k, j) * over_pivot;
      for (int i = k + 1; i < n; ++i) q(i, j) = multiply_subtract(q(i, k), factor, q(i, j));
    }
  }
  return odd;
}

/// Takes the conjugate of V. Under `proper`, it may negate the last value.
template <class T>
SHOAL_SIMD_INLINE void compose_polar(const SvdJob& job, Scratch<Real<T>> scratch,
                                     const Factors<T>& svd) {
  const int n = job.cols;
  const Matrix<T> spare = scratch.template matrix<T>(job.a);
  const Matrix<T> unitary = scratch.template matrix<T>(job.unitary);
  const Matrix<T> hermitian = scratch.template matrix<T>(job.hermitian);
  multiply(unitary, svd.u, svd.v.transposed(), job.rows, n, n);
  if constexpr (!is_complex_v<T>) {
    if (job.proper) {
      for_entries(n, n, [&](int i, int j) { spare(i, j) = unitary(i, j); });
      const Mask<T> negates = reverses_orientation(spare, n);
      svd.values[n - 1] = negated_if(negates, svd.values[n - 1]);
      for_entries(n, n, [&](int i, int j) {
        const Pack<T> turned =
            multiply_subtract(2 * svd.u(i, n - 1), svd.v(j, n - 1), unitary(i, j));
        unitary(i, j) = select(negates, turned, unitary(i, j));
      });
    }
  }
  const bool left = job.hermitian_on_left;
  congruence(left ? hermitian : hermitian.transposed(), left ? svd.u : svd.v, svd.values,
             left ? job.rows : n, n, spare);
}

/// Takes the conjugate of V.
template <class T>
SHOAL_SIMD_INLINE void compose_inverse(const SvdJob& job, Scratch<Real<T>> scratch,
                                       const Factors<T>& svd) {
  const int n = job.cols;
  Reals<T>* const weights = scratch.vector(job.coupling);
  job.weigh(job.rtol, n, lanes<Real<T>>, svd.values, weights);
  const Matrix<T> weighted = scratch.template matrix<T>(job.a);
  const Matrix<T> inverse = scratch.template matrix<T>(job.inverse);
  for_entries(n, n, [&](int i, int j) { weighted(i, j) = svd.v(j, i) * weights[i]; });
  multiply(inverse, svd.u, weighted, job.rows, n, n);
  conjugate(inverse, job.rows, n);
}

}  // namespace

template <class T>
void start(Set /*set*/, const SvdJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    const int n = job.cols;
    const bool vectors = job.left.slot > 0;
    const Matrix<T> a = scratch.template matrix<T>(job.a);
    const Factors<T> out{scratch.template matrix<T>(job.left),
                         scratch.template matrix<T>(job.right), vectors ? job.rows : 0,
                         vectors ? n : 0, scratch.vector(job.values)};
    Mask<R> served = Mask<R>::all();
    Reals<T> unscale = 1;
    if (job.rows == n && n <= max_jacobi_order) {
      unscale = scale_matrix<Limits<R>::max_exponent / 4 - 5>(a, n, n, served);
      served &= jacobi(a, n, out, scratch.template vector<T>(job.tau));
    } else {
      unscale = scale_matrix(a, job.rows, n, served);
      served &= reduce_and_iterate(job, scratch, out);
    }
    for (int k = 0; k < n; ++k) out.values[k] = out.values[k] * unscale;
    served &= out.values[0] <= Limits<R>::largest / 2;
    if (vectors) {
      normalize_vectors(job, out);
      conjugate(out.v, n, n);
    }
    if (job.unitary.slot > 0) compose_polar(job, scratch, out);
    if (job.inverse.slot > 0) compose_inverse(job, scratch, out);
    return declined_unless(served);
  });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(SvdJob);
