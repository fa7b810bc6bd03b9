// The Frechet derivatives of a Hermitian function and of polar, from the factors that gave them.
// Neither divides by a gap between two values, so both hold where values repeat. In a direction
// that is zero both are zero, even for a matrix that has failed.
#pragma once

#include "linalg/eigh_svd/scalar_function.hpp"
#include "linalg/functions/programs/job.hpp"
#include "team/workers.hpp"

namespace shoal::functions {

/// A step that calls `body(i, j)` once for each i >= j below n, and leaves no lane idle.
template <class Workers, class Body>
SHOAL_DEVICE void for_pairs(Workers& workers, int n, const Body& body) {
  // Column j of the triangle and column n - j fill one column of n entries.
  update<1>(
      workers, n, n / 2 + 1, false, [](int, int) { return 0; },
      [&](int i, int j, int) {
        if (i >= j || 2 * j < n) body(i >= j ? i : n - j + i, i >= j ? j : n - j);
      });
}

/// L = V (F o V^H E V) V^H, where F has the divided differences (Daleckii and Krein), and one
/// triangle stands for E. The adjoint takes any E, and folds its result onto that triangle.
template <class T, class Workers, class Context>
SHOAL_DEVICE std::int32_t run_program(HermitianFrechet /*program*/, Workers& workers,
                                      const Context& context) {
  using R = Real<T>;
  const Job& job = context.job;
  const int n = context.rows;
  const ProductSizes sizes{n, n, n};
  const auto v = context.slot(0);
  const auto inner = context.slot(1);
  const auto half = context.slot(2);
  T* const values = context.slot(3).data;
  update<8>(workers, n, n, context.input(0).by_rows(), context.input(0), into(v));
  const auto out = context.output();
  const auto e = context.input(1);
  const unsigned peak = update<8>(workers, n, n, e.by_rows(), e, [&](int i, int j, T entry) {
    if (job.adjoint) {
      inner(i, j) = entry;
    } else if (i == j || (i < j) == job.upper) {
      set_mirrored(inner, i, j, entry, false);
    }
    return entry == T{0} ? 0U : 1U;
  });
  if (peak == 0) {
    fill(workers, n, n, out, T{0});
    return info_ok;
  }
  multiply<T>(workers, sizes, inner, v, into(half));
  multiply<T>(workers, sizes, adjoint_of(v), half, into(inner));

  const bool is_given = job.function.kind == eigh_svd::SpectralFunction::Kind::none;
  const InputView<T> given(job.inputs[2], context.item);
  const InputView<R> w(job.inputs[2], context.item);
  const eigh_svd::ScalarFunction<T> f(job.function, n, is_given ? 0 : w(0, 0),
                                      is_given ? 0 : w(n - 1, 0));
  if (!is_given) {
    update<1>(
        workers, n, 1, false, [&](int k, int) { return f(w(k, 0)); },
        [&](int k, int, T value) { values[k] = value; });
  }
  for_pairs(workers, n, [&](int i, int j) {
    const T slope =
        is_given ? given(i, j) : f.divided_difference(w(i, 0), w(j, 0), values[i], values[j]);
    const T below = inner(i, j);
    const T above = inner(j, i);
    const T folded = conj(slope) * below + slope * conj(above);
    inner(i, j) = job.adjoint ? folded : slope * below;
    inner(j, i) = job.adjoint ? conj(folded) : slope * above;
  });

  multiply<T>(workers, sizes, v, inner, into(half));
  multiply<T>(workers, sizes, half, adjoint_of(v), [&](int i, int j, T entry) {
    if (job.adjoint && i == j) entry = T{real(entry) / 2};
    out(i, j) = job.adjoint && i != j && (i < j) != job.upper ? T{0} : entry;
  });
  return info_ok;
}

/// For A = W S V^H and U = W V^H. With K = W^H E V, L = (W M + (E V - W K) S^-1) V^H, where
/// M_ij = (K - K^H)_ij / (s_i + s_j). A negative last s, which a proper U has, goes with the
/// opposite of W's last column.
template <class T, class Workers, class Context>
SHOAL_DEVICE std::int32_t run_program(PolarFrechet /*program*/, Workers& workers,
                                      const Context& context) {
  using R = Real<T>;
  const int m = context.rows;
  const int n = context.cols;
  const InputView<R> s(context.job.inputs[3], context.item);
  const bool negates = std::signbit(s(n - 1, 0));
  const auto w = [&, stored = context.input(0)](int i, int j) -> T {
    return negates && j == n - 1 ? -stored(i, j) : stored(i, j);
  };
  const auto vh = context.input(1);
  const auto e = context.input(2);
  const auto outer = context.slot(0);
  const auto k = context.slot(1);
  if (update<8>(workers, m, n, e.by_rows(), e,
                [](int, int, T entry) { return entry == T{0} ? 0U : 1U; }) == 0) {
    fill(workers, m, n, context.output(), T{0});
    return info_ok;
  }
  multiply<T>(workers, {m, n, n}, e, adjoint_of(vh), into(outer));
  multiply<T>(workers, {n, n, m}, adjoint_of(w), outer, into(k));

  const auto over = [](T x, R y) {
    const R inverse = 1 / y;
    return is_finite(inverse) && is_finite(y) ? x * inverse : not_a_number<T>();
  };
  for_pairs(workers, n, [&](int i, int j) {
    const T below = k(i, j);
    const T above = k(j, i);
    // A real U cannot change along one pair of singular vectors, however small their value.
    const T skew = i == j && !is_complex_v<T>
                       ? T{0}
                       : over((below - conj(above)) * R{0.5}, s(i, 0) / 2 + s(j, 0) / 2);
    k(i, j) = m > n ? skew - over(below, s(j, 0)) : skew;
    k(j, i) = m > n ? -conj(skew) - over(above, s(i, 0)) : -conj(skew);
  });
  multiply<T>(workers, {m, n, n}, w, k, into(outer),
              [&](int i, int j) { return m > n ? over(outer(i, j), s(j, 0)) : T{0}; });
  multiply<T>(workers, {m, n, n}, outer, vh, into(context.output()));
  return info_ok;
}

}  // namespace shoal::functions
