// expm by the scaling, polynomial and squarings of linalg/functions/exponential. Each lane has its
// own number of squarings. It declines a matrix whose powers could overflow or whose squares
// cancel.
#include "linalg/functions/exponential/coefficients.hpp"
#include "linalg/simd/kernel.hpp"
#include "linalg/simd/product.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// Takes A in the first of five matrices, where |A| < 2^size. Leaves exp(2^-s A) - I in the last,
/// and gives s.
template <class T>
SHOAL_SIMD_INLINE Reals<T> approximate(const Matrix<T> (&m)[5], int n, Reals<T> size) {
  using R = Real<T>;
  using P = Pack<R>;
  multiply(m[1], m[0], m[0], n, n, n);
  multiply(m[2], m[1], m[0], n, n, n);
  multiply(m[3], m[2], m[2], n, n, n);

  const P excess =
      exponent_of(peak_of(m[3], n, n) * (static_cast<R>(n) / functions::sixth_limit<R>));
  const P for_remainder = rounded(multiply_add(excess, R{1} / 6, R{3.5} / 6));
  const P squarings = max(max(for_remainder, size - functions::most_size), 0);
  const P scale = power_of_two(-squarings);
  const P squared = scale * scale;
  const P cubed = squared * scale;
  const P sixth_power = cubed * cubed;
  for_entries(n, n, [&](int i, int j) SHOAL_SIMD_LAMBDA {
    const Pack<T> powers[] = {m[0](i, j) * scale, m[1](i, j) * squared, m[2](i, j) * cubed,
                              m[3](i, j) * sixth_power};
    functions::for_each_combination(
        [&](int k, double first, double second, double third, double sixth) SHOAL_SIMD_LAMBDA {
          Pack<T> sum = powers[2] * P(third);
          if (sixth != 0) sum = multiply_add(P(sixth), powers[3], sum);
          sum = multiply_add(P(second), powers[1], sum);
          m[k](i, j) = first != 0 ? multiply_add(P(first), powers[0], sum) : sum;
        });
  });
  multiply(m[2], m[0], m[1], n, n, n, true);
  for_entries(n, n, [&](int i, int j) { m[3](i, j) = m[3](i, j) + m[2](i, j); });
  for (int i = 0; i < n; ++i) m[3](i, i) = m[3](i, i) + Pack<T>(functions::identity_in_p);
  multiply(m[4], m[3], m[2], n, n, n, true);
  return squarings;
}

/// The lanes in which a row of D + E is far smaller than the `terms` that made its diagonal entry.
/// Then it replaces those by the terms of the next square.
template <class T>
SHOAL_SIMD_INLINE MaskOf<T> has_cancelled(Matrix<T> e, int n, const Reals<T>* ones,
                                          Reals<T>* terms) {
  using R = Real<T>;
  Mask<R> cancelled = Mask<R>::none();
  for (int i = 0; i < n; ++i) {
    Reals<T> row = abs1(e(i, i) + Pack<T>(ones[i]));
    Reals<T> next = row * row;
    for (int k = 0; k < n; ++k) {
      if (k == i) continue;
      row = row + abs1(e(i, k));
      next = multiply_add(abs1(e(i, k)), abs1(e(k, i)), next);
    }
    cancelled |= terms[i] > multiply_add(functions::most_cancellation, row, Limits<R>::smallest);
    terms[i] = next;
  }
  return cancelled;
}

template <class T>
SHOAL_SIMD_INLINE MaskOf<T> exponentiate(const ExpmJob& job, Scratch<Real<T>> scratch, int n) {
  using R = Real<T>;
  using P = Pack<R>;
  Matrix<T> m[5];
  unrolled<5>([&](int k) SHOAL_SIMD_LAMBDA { m[k] = scratch.template matrix<T>(job.matrices[k]); });
  const P norm = peak_of(m[0], n, n) * n;
  Mask<R> served = norm < two_to<R>(Limits<R>::max_exponent / 8);
  const P size = zero_unless(served, exponent_of(norm) + 1);
  P squarings = zero_unless(served, approximate(m, n, size));

  // The matrix is D + E, as in squaring.hpp, where D has the `ones`.
  Matrix<T> e = m[4];
  Matrix<T> next = m[3];
  P* const ones = scratch.vector(job.ones);
  P* const terms = scratch.vector(job.terms);
  for (int i = 0; i < n; ++i) {
    ones[i] = 1;
    terms[i] = 0;
  }
  const Mask<R> watches = size > functions::most_unwatched_size;
  for (;; squarings = squarings - 1) {
    const Mask<R> watched = watches & (squarings >= 0);
    if (watched.any()) served &= ~(watched & has_cancelled(e, n, ones, terms));
    const Mask<R> active = served & (squarings > 0);
    if (!active.any()) break;
    for (int i = 0; i < n; ++i) {
      const Mask<R> drops = active & (ones[i] > 0) & (real(e(i, i)) < -0.5);
      e(i, i) = select(drops, e(i, i) + Pack<T>(1), e(i, i));
      ones[i] = zero_unless(~drops, ones[i]);
    }
    for_entries(n, n, [&](int i, int j) { next(i, j) = e(i, j) * (ones[i] + ones[j]); });
    multiply(next, e, e, n, n, n, true);
    if ((~active).any())
      for_entries(n, n, [&](int i, int j) { next(i, j) = select(active, next(i, j), e(i, j)); });
    const Matrix<T> done = next;
    next = e;
    e = done;
  }

  for (int i = 0; i < n; ++i) e(i, i) = e(i, i) + Pack<T>(ones[i]);
  Peak<R> peak;
  for_entries(n, n, [&](int i, int j) { peak.add(m[0](i, j) = e(i, j)); });
  return served & is_finite_size(peak.size());
}

}  // namespace

template <class T>
void start(Set /*set*/, const ExpmJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    return declined_unless(exponentiate<T>(job, scratch, job.n));
  });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(ExpmJob);
