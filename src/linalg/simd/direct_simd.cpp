// Cholesky (potrf), LU with partial pivoting (getrf), determinants and the solves with triangles.
// Both factorizations take each entry as one inner product, so that it is stored once.
#include "linalg/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

inline constexpr int any_order = 0;

/// Overwrites the lower triangle with L, or all of a matrix that fails with NaN. Gives the info.
template <class T>
SHOAL_SIMD_INLINE Reals<T> factor_hermitian(Matrix<T> a, int n) {
  using R = Real<T>;
  Reals<T> info = 0;
  for (int j = 0; j < n; ++j) {
    Reals<T> over_root = 0;
    subtract_product<true>(a.column(j, j), a.from(j, 0), a.row(j, 0), n - j, j,
                           [&](int i, Pack<T> rest) SHOAL_SIMD_LAMBDA {
                             if (i > 0) {
                               a(j + i, j) = rest * over_root;
                               return;
                             }
                             const Reals<T> pivot = real(rest);
                             const Mask<R> fine = (pivot > 0) & is_finite_size(pivot);
                             info = select(fine | (info > 0), info, j + 1);
                             a(j, j) = Pack<T>(sqrt(pivot));
                             over_root = 1 / real(a(j, j));
                           });
    for (int i = 0; i < j; ++i) a(i, j) = Pack<T>(0);
  }
  if (const Mask<R> failed = info > 0; failed.any()) {
    Pack<T> nan(__builtin_nanf(""));
    if constexpr (is_complex_v<T>) nan.im = nan.re;
    for_entries(n, n, [&](int i, int j) { a(i, j) = select(failed, nan, a(i, j)); });
  }
  return info;
}

/// The lanes in which team/equilibration.hpp would scale no row, and so change no pivot.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> needs_no_scaling(Matrix<T> a, int n) {
  using R = Real<T>;
  constexpr R limit = two_to<R>(Limits<R>::max_exponent / 4);
  Mask<R> plain = Mask<R>::all();
  for (int i = 0; i < n; ++i) {
    const Reals<T> peak = peak_of(a.from(i, 0), 1, n);
    plain &= (peak <= limit) & ((peak >= 2 / limit) | equal(peak, 0));
  }
  return plain;
}

/// Swaps row k of the rows x cols `a` with the `chosen` one. A fixed Order is so small that it is
/// quicker to visit every row than to look for those that were chosen.
template <int Order, class T>
SHOAL_SIMD_INLINE void swap_row(Matrix<T> a, int rows, int cols, int k, Reals<T> chosen) {
  if constexpr (Order == any_order) {
    Interchange(k, chosen, rows).apply(a, cols);
  } else {
    for (int i = k + 1; i < rows; ++i) {
      for (int j = 0; j < cols; ++j) swap_where<T>(equal(chosen, i), a(k, j), a(i, j));
    }
  }
}

/// Crout's order. Row k was swapped with the 0-based `pivots[k]`; a zero pivot does not stop it.
template <int Order, class T>
SHOAL_SIMD_INLINE void factor(Matrix<T> a, int rows, int cols, Reals<T>* pivots) {
  for (int k = 0; k < rows && k < cols; ++k) {
    Reals<T> best = -1;
    Reals<T> chosen = k;
    Reals<T> row = k;
    subtract_product(a.column(k, k), a.from(k, 0), a.column(0, k), rows - k, k,
                     [&](int i, Pack<T> entry) SHOAL_SIMD_LAMBDA {
                       a(k + i, k) = entry;
                       chosen = select(abs1(entry) > best, row, chosen);
                       best = max(abs1(entry), best);
                       row = row + 1;
                     });
    pivots[k] = chosen;
    swap_row<Order>(a, rows, cols, k, chosen);

    const Pack<T> pivot = select(best > 0, a(k, k), Pack<T>(1));
    for (int i = k + 1; i < rows; ++i) a(i, k) = multiplier(a(i, k), pivot);
    if (k == 0) continue;
    subtract_product(a.row(k, k + 1), a.from(0, k + 1).transposed(), a.row(k, 0), cols - k - 1, k,
                     [&](int j, Pack<T> entry) SHOAL_SIMD_LAMBDA { a(k, k + 1 + j) = entry; });
  }
}

/// Forward substitution on the rows of x. Of the `identity`, it skips the zeros.
template <class T>
SHOAL_SIMD_INLINE void substitute(Matrix<T> l, int n, lu::Diagonal diagonal, Matrix<T> x, int sides,
                                  bool identity) {
  const bool divides = diagonal != lu::Diagonal::unit;
  for (int i = divides ? 0 : 1; i < n; ++i) {
    const Pack<T> pivot = diagonal == lu::Diagonal::conjugated ? conj(l(i, i)) : l(i, i);
    const Pack<T> inverse = is_complex_v<T> && divides ? Pack<T>(1) / pivot : pivot;
    subtract_product(x.column(0, i), x, l.row(i, 0), identity ? i : sides, i,
                     [&](int side, Pack<T> rest) SHOAL_SIMD_LAMBDA {
                       if (divides) rest = is_complex_v<T> ? rest * inverse : rest / pivot;
                       x(side, i) = rest;
                     });
  }
}

/// Swaps rows k and `pivots[k]` of the n x cols `a` for each k in turn, or `backward`.
template <int Order, class T>
SHOAL_SIMD_INLINE void swap_rows(Matrix<T> a, int n, int cols, const Reals<T>* pivots, int steps,
                                 bool backward) {
  for (int done = 0; done < steps; ++done) {
    const int k = backward ? steps - 1 - done : done;
    swap_row<Order>(a, n, cols, k, pivots[k]);
  }
}

/// Gives the lanes whose right-hand sides are not so small that their solutions would need scaling.
template <int Order, class T>
SHOAL_SIMD_INLINE MaskOf<T> solve(const LuJob& job, Matrix<T> a, int n, Matrix<T> x,
                                  const Reals<T>* pivots) {
  using R = Real<T>;
  const lu::Task& task = job.task;
  const bool inverts = task.b.data == nullptr;
  const int sides = job.sides;
  const Mask<R> served = has_no_tiny_row(x, inverts ? 0 : sides, n);
  if (inverts) set_identity(x, n, n);
  if (task.conjugates) conjugate(a, n, n);
  for (int j = 0; task.mirrors && j < n; ++j) {
    for (int i = 0; i < j; ++i) a(i, j) = conj(a(j, i));
  }

  // An inverse is U^-1 L^-1 P, so it swaps columns at the end, and those are the rows of x.
  const bool swaps_first = task.swaps == lu::Swaps::before && !inverts;
  for (int pass = 0; pass < 2; ++pass) {
    const bool forward = pass == 0;
    if (forward && swaps_first) swap_rows<Order>(x.transposed(), n, sides, pivots, n - 1, false);
    const lu::Diagonal diagonal = forward ? task.lower : task.upper;
    if (diagonal == lu::Diagonal::absent) continue;
    substitute(forward ? a : a.rows_reversed(n).columns_reversed(n), n, diagonal,
               forward ? x : x.columns_reversed(n), sides, forward && inverts);
  }
  if (task.swaps != lu::Swaps::none && !swaps_first)
    swap_rows<Order>(inverts ? x : x.transposed(), n, sides, pivots, n - 1, true);
  return served & is_finite_size(peak_of(x, sides, n));
}

template <class R>
SHOAL_SIMD_INLINE Pack<R> logarithm(Pack<R> x) {
  for (int lane = 0; lane < lanes<R>; ++lane) {
    x.each[lane] = Limits<R>::single ? __builtin_logf(static_cast<float>(x.each[lane]))
                                     : static_cast<R>(__builtin_log(x.each[lane]));
  }
  return x;
}

/// The exponent is kept apart from the product, as in linalg/lu/determinant.hpp.
template <class T>
SHOAL_SIMD_INLINE void find_determinant(Matrix<T> lu, int n, const Reals<T>* pivots, Pack<T>& det,
                                        Reals<T>* log_abs) {
  using R = Real<T>;
  Pack<T> fraction(1);
  Reals<T> exponent = 0;
  for (int k = 0; k < n; ++k) {
    fraction = fraction * negated_if(pivots[k] > k, lu(k, k));
    const Reals<T> size = abs_max(fraction);
    exponent = exponent + exponent_of(size);
    fraction = fraction * unit_scale(size);
  }
  const Reals<T> modulus = is_complex_v<T> ? sqrt(abs_squared(fraction)) : abs1(fraction);
  if (log_abs != nullptr) {
    *log_abs = multiply_add(exponent, M_LN2, logarithm(modulus));
    det = zero_unless(modulus > 0, fraction / modulus);
    return;
  }
  const auto clamped = [](Reals<T> x) SHOAL_SIMD_LAMBDA {
    constexpr int limit = Limits<R>::max_exponent - 1;
    return min(max(x, -limit), limit);
  };
  const Reals<T> first = clamped(exponent);
  det = zero_unless(modulus > 0,
                    fraction * power_of_two(first) * power_of_two(clamped(exponent - first)));
}

/// With a fixed Order, the compiler unrolls its loops.
template <class T, int Order>
Reals<T> run_task(const LuJob& job, Scratch<Real<T>> scratch) {
  using R = Real<T>;
  const lu::Task& task = job.task;
  const int rows = Order == any_order ? job.rows : Order;
  const int cols = Order == any_order ? job.cols : Order;
  const int stride = Order == any_order ? job.a.stride : Order;
  const Matrix<T> a = scratch.template matrix<T>({job.a.slot, stride});
  Reals<T>* const pivots = scratch.vector(job.pivots);
  const int steps = rows < cols ? rows : cols;
  const bool solves = job.sides > 0;
  Mask<R> served = Mask<R>::all();
  if (task.factors) {
    served = task.equilibrates ? needs_no_scaling(a, rows) : peak_of(a, rows, cols) <= tame<R>;
    factor<Order>(a, rows, cols, pivots);
  }
  for (int k = 0; !task.factors && job.pivots.slot > 0 && k < steps; ++k) {
    if (task.from_one) pivots[k] = pivots[k] - 1;
    served &= (pivots[k] >= k) & (pivots[k] < rows);
  }

  Reals<T> info = 0;
  if (task.lower == lu::Diagonal::stored || task.upper == lu::Diagonal::stored) {
    for (int k = steps - 1; k >= 0; --k) {
      const Reals<T> size = abs1(a(k, k));
      info = select(equal(size, 0), k + 1, info);
      served &= ((size >= 1 / tame<R>) | equal(size, 0)) & (size <= 16 * tame<R>);
    }
  }
  if (const Mask<R> singular = info > 0; singular.any()) {
    // Among tiny entries, a pivot may be zero only for want of the scalar kernels' equilibration.
    served &= ~singular | (solves ? Mask<R>::none() : has_none_below(a, rows, cols, 1 / tame<R>));
  }

  if (job.det.slot > 0) {
    find_determinant(a, rows, pivots, *scratch.template vector<T>(job.det),
                     job.log_abs.slot > 0 ? scratch.vector(job.log_abs) : nullptr);
  }
  if (job.permutation.slot > 0) {
    const Matrix<R> order = scratch.template matrix<R>(job.permutation);
    for (int i = 0; i < rows; ++i) order(i, 0) = i;
    swap_rows<Order>(order, rows, 1, pivots, steps, false);
  }
  if (solves) served &= solve<Order>(job, a, rows, scratch.template matrix<T>(job.x), pivots);
  for (int k = 0; task.factors && task.from_one && k < steps; ++k) pivots[k] = pivots[k] + 1;
  return declined_unless(served, info);
}

}  // namespace

template <class T>
void start(Set /*set*/, const CholeskyJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    const Reals<T> info = factor_hermitian(scratch.template matrix<T>(job.a), job.n);
    return job.partial ? declined_unless(equal(info, 0)) : info;
  });
}

template <class T>
void start(Set /*set*/, const LuJob& job, const Share& share) {
  using R = Real<T>;
  auto run = run_task<T, any_order>;
  if constexpr (!is_complex_v<T> && this_set != InstructionSet::baseline) {
    if (job.rows == job.cols && job.rows == 2) run = run_task<T, 2>;
    if (job.rows == job.cols && job.rows == 3) run = run_task<T, 3>;
    if (job.rows == job.cols && job.rows == 4) run = run_task<T, 4>;
  }
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) { return run(job, scratch); });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(CholeskyJob);
SHOAL_SIMD_LAUNCH_BY_DTYPE(LuJob);
