// eigh and the functions of a Hermitian matrix: Jacobi's method up to order 4, and above that a
// reduction and the QR iteration. These are the methods of linalg/eigh, with masks for branches.
#include "linalg/simd/householder.hpp"
#include "linalg/simd/kernel.hpp"
#include "linalg/simd/product.hpp"
#include "linalg/simd/spectrum.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// Takes both triangles. Gives the lanes that converged.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> jacobi(Matrix<T> a, int n, Reals<T>* d, Matrix<T> v, int v_rows) {
  using R = Real<T>;
  constexpr R tolerance = Limits<R>::epsilon * Limits<R>::epsilon / 4;
  for (int k = 0; k < n; ++k) d[k] = real(a(k, k));
  set_identity(v, v_rows, n);
  Mask<R> rotated = Mask<R>::all();
  for (int sweep = 0; sweep < max_jacobi_sweeps && rotated.any(); ++sweep) {
    rotated = Mask<R>::none();
    for (int p = 0; p + 1 < n; ++p) {
      for (int q = p + 1; q < n; ++q) {
        const Reals<T> limit =
            multiply_add(tolerance, abs(d[p] * d[q]), Limits<R>::underflow_floor);
        const Mask<R> active = abs_squared(a(p, q)) > limit;
        if (!active.any()) continue;
        rotated |= active;
        const JacobiRotation<T> step(d[p], d[q], a(p, q), active);
        d[p] = d[p] - step.shift;
        d[q] = d[q] + step.shift;
        a(p, q) = zero_unless(~active, a(p, q));
        a(q, p) = conj(a(p, q));
        for (int i = 0; i < n; ++i) {
          if (i == p || i == q) continue;
          step.rotation.apply(a(i, p), a(i, q));
          a(p, i) = conj(a(i, p));
          a(q, i) = conj(a(i, q));
        }
        step.rotation.apply(v, v_rows, p, q);
      }
    }
  }
  return ~rotated;
}

/// hetd2, on the lower triangle. Reflector k is left in column k, from row k + 1 on.
template <class T>
SHOAL_SIMD_INLINE void reduce_to_tridiagonal(Matrix<T> a, int n, Bands<Real<T>> bands,
                                             Pack<T>* tau) {
  for (int k = 0; k + 1 < n; ++k) {
    const int m = n - k - 1;
    const Line<T> v = a.column(k + 1, k);
    const Matrix<T> rest = a.from(k + 1, k + 1);
    const Pack<T> scalar = Householder<T>::make(v, m);
    bands.diagonal[k] = real(a(k, k));
    bands.coupling[k] = real(v[0]);
    v[0] = Pack<T>(1);

    // With q = tau A v, the update is -v w^H - w v^H for w = q - (tau q^H v / 2) v.
    Pack<T>* const w = tau + k;
    for (int i = 0; i < m; ++i) w[i] = Pack<T>(0);
    in_tiles<tile_width<T> / 2>(m, [&]<int Size>(int j, Count<Size>) SHOAL_SIMD_LAMBDA {
      Pack<T> sums[Size];
      Pack<T> factors[Size];
      unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA {
        factors[u] = v[j + u];
        sums[u] = multiply_add(real(rest(j + u, j + u)), factors[u], w[j + u]);
      });
      if constexpr (Size == 2) {
        sums[0] = multiply_add(conj(rest(j + 1, j)), factors[1], sums[0]);
        sums[1] = multiply_add(rest(j + 1, j), factors[0], sums[1]);
      }
      for (int i = j + Size; i < m; ++i) {
        Pack<T> sum = w[i];
        unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA {
          sum = multiply_add(rest(i, j + u), factors[u], sum);
          sums[u] = multiply_add(conj(rest(i, j + u)), v[i], sums[u]);
        });
        w[i] = sum;
      }
      unrolled<Size>([&](int u) SHOAL_SIMD_LAMBDA { w[j + u] = scalar * sums[u]; });
    });
    Pack<T> overlap(0);
    for (int i = 0; i < m; ++i) overlap = multiply_add(conj(w[i]), v[i], overlap);
    const Reals<T> half = real(scalar * overlap) * 0.5;
    for (int i = 0; i < m; ++i) w[i] = multiply_subtract(half, v[i], w[i]);
    for (int j = 0; j < m; ++j) {
      const Pack<T> along_v = conj(w[j]);
      const Pack<T> along_w = conj(v[j]);
      for (int i = j; i < m; ++i)
        rest(i, j) = multiply_subtract(w[i], along_w, multiply_subtract(v[i], along_v, rest(i, j)));
    }
    tau[k] = scalar;
  }
  bands.diagonal[n - 1] = real(a(n - 1, n - 1));
  bands.coupling[n - 1] = 0;
}

/// The QR iteration of linalg/eigh/iteration.hpp. Each step writes the bands as if it were its
/// lane's last. Gives the lanes that converged.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> iterate(Bands<Real<T>> bands, int n, Matrix<T> v, int v_rows) {
  using R = Real<T>;
  using P = Pack<R>;
  constexpr R floor = Limits<R>::single ? 0x1p-50 : 0x1p-480;
  P* const d = bands.diagonal;
  P* const e = bands.coupling;
  const auto sweep = [&](const Window<R>& window, P first, P corner, P second) SHOAL_SIMD_LAMBDA {
    const P half_gap = (first - second) * 0.5;
    const P radius = sqrt(add_square(half_gap, corner * corner));
    const P shift = second - corner * corner / (half_gap + signed_like(radius, half_gap));
    P pivot = 0;
    P shifted = 0;
    Rotation<R> rotation{1, 0};
    P index = window.begin;
    for (int k = window.begin; k < window.end; ++k, index = index + 1) {
      const Mask<R> active = window.has_step(index);
      const Mask<R> goes_on = active & (window.low < index);
      const P coupling = select(active, e[k], 1);
      const P diagonal = d[k + 1];
      pivot = select(goes_on, pivot, d[k] - shift);
      shifted = select(goes_on, shifted, pivot);
      const P length = sqrt(add_square(pivot, coupling * coupling));
      if (k > 0) e[k - 1] = select(goes_on, rotation.s * length, e[k - 1]);
      const P above = select(goes_on, rotation.c, 1) * coupling;
      rotation = {pivot / length, coupling / length};
      pivot = multiply_subtract(rotation.s, above, rotation.c * (diagonal - shift));
      const P next = rotation.c * pivot;
      d[k] = select(active, shifted + (diagonal - next), d[k]);
      d[k + 1] = select(active, next + shift, diagonal);
      e[k] = select(active, rotation.s * pivot, e[k]);
      shifted = next;
      rotation.only_where(active).apply(v, v_rows, k, k + 1);
    }
  };
  return sweep_until_diagonal<R>(bands, n, Limits<R>::epsilon / 2, floor, sweep);
}

template <class T>
SHOAL_SIMD_INLINE MaskOf<T> decompose(const EighJob& job, Scratch<Real<T>> scratch, int n) {
  using R = Real<T>;
  const Matrix<T> a = scratch.template matrix<T>(job.a);
  const Matrix<T> v = scratch.template matrix<T>(job.vectors);
  const int v_rows = v.exists() ? n : 0;
  const Bands<R> bands{scratch.vector(job.values), scratch.vector(job.coupling)};
  for (int j = 0; j < n; ++j) {
    a(j, j) = Pack<T>(real(a(j, j)));
    for (int i = j + 1; i < n; ++i) {
      if (is_complex_v<T> && job.conjugates) a(i, j) = conj(a(i, j));
      a(j, i) = conj(a(i, j));
    }
  }

  Mask<R> served = Mask<R>::all();
  Reals<T> unscale = 1;
  if (n <= max_jacobi_order) {
    unscale = scale_matrix<Limits<R>::max_exponent / 2 - 8>(a, n, n, served);
    served &= jacobi(a, n, bands.diagonal, v, v_rows);
  } else {
    Pack<T>* const tau = scratch.template vector<T>(job.tau);
    unscale = scale_matrix(a, n, n, served);
    reduce_to_tridiagonal(a, n, bands, tau);
    if (v_rows > 0) Householder<T>::form_product(v, n, n, a, tau, n - 1, 1);
    served &= ~bands.is_graded_upward(n);
    served &= iterate(bands, n, v, v_rows);
  }

  for (int k = 0; k < n; ++k) bands.diagonal[k] = with_plain_zero(bands.diagonal[k] * unscale);
  sort_values<false>(bands.diagonal, n, [&](const Interchange<R>& interchange) SHOAL_SIMD_LAMBDA {
    interchange.apply(v.transposed(), v_rows);
  });
  for (int j = 0; j < v_rows; ++j) normalize(v.column(0, j), n);
  return served;
}

}  // namespace

template <class T>
void start(Set /*set*/, const EighJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    const int n = job.n;
    Mask<R> served = job.decomposes ? decompose<T>(job, scratch, n) : Mask<R>::all();
    if (job.result.slot > 0) {
      const Matrix<T> result = scratch.template matrix<T>(job.result);
      Pack<T>* const weights = scratch.template vector<T>(job.weights);
      if (job.decomposes) job.weigh(job.function, n, lanes<R>, scratch.vector(job.values), weights);
      congruence(result, scratch.template matrix<T>(job.vectors), weights, n, n,
                 scratch.template matrix<T>(job.a));
      served &= is_finite_size(peak_of(result, n, n));
    }
    return declined_unless(served);
  });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(EighJob);
