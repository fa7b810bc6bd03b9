// Multiplies the factors of eigh or svd together again, with other values between them: a function
// of a Hermitian matrix, or the polar decomposition. These are steps for team/workers.hpp.
#pragma once

#include "linalg/eigh_svd/scalar_function.hpp"
#include "team/workers.hpp"

namespace shoal::eigh_svd {

/// out = V diag(weight) V^H for an n x k V. With real weights, `is_hermitian` makes it exactly so.
template <class T, class Workers, class Basis, class Weight, class Out>
SHOAL_DEVICE void store_congruence(Workers& workers, int n, int k, const Basis& v,
                                   const Weight& weight, bool is_hermitian, const Out& out) {
  multiply<T>(
      workers, {n, n, k}, v, [&](int l, int j) -> T { return conj(v(j, l)) * weight(l); },
      [&](int i, int j, T entry) {
        if (is_hermitian && i < j) return;
        if (is_hermitian && i == j && is_finite(entry)) entry = T{real(entry)};
        out(i, j) = entry;
        if (is_hermitian && i > j) out(j, i) = conj(entry);
      });
}

/// out = V diag(weight) V^H for a square V, where `weight(k)` is called once, and kept in
/// `weights`. Returns whether they are all finite. If not, `out` is NaN.
template <class T, class Workers, class Basis, class Weight, class Out>
SHOAL_DEVICE bool store_weighted(Workers& workers, int n, const Basis& v, const Weight& weight,
                                 T* weights, const Out& out) {
  enum : std::uint8_t { all_real, some_complex, not_finite };
  const unsigned found = update<1>(
      workers, n, 1, false, [&](int k, int) -> T { return weight(k); },
      [&](int k, int, T value) -> unsigned {
        weights[k] = is_finite(value) ? value : not_a_number<T>();
        if (!is_finite(value)) return not_finite;
        return imag(value) == 0 ? all_real : some_complex;
      });
  store_congruence<T>(workers, n, n, v, [&](int k) { return weights[k]; }, found == all_real, out);
  return found != not_finite;
}

/// Whether the determinant of the orthogonal `q` is negative. It overwrites `q`. The reflectors
/// that reduce an orthogonal matrix need no norms: each is one step of elimination, with a pivot
/// moved away from zero by 1 (Ballard and others, 2015). The determinant has the pivots' signs.
template <class Workers, class View>
SHOAL_DEVICE bool reverses_orientation(Workers& workers, int n, const View& q) {
  using R = typename View::Scalar;
  const typename Workers::Lanes& team = workers.team;
  for_steps(team, 1, n, [&](int next) {
    const int k = next - 1;
    update<1>(
        workers, n - next, n - next, q.by_rows(),
        [&](int i, int j) {
          const R pivot = q(k, k) + std::copysign(R{1}, q(k, k));
          return q(next + i, next + j) - q(next + i, k) * q(k, next + j) / pivot;
        },
        [&](int i, int j, R entry) { q(next + i, next + j) = entry; });
  });
  const auto parity = [&](int, int) {
    unsigned odd = 0;
    for_steps(team, 0, n, [&](int k) { odd ^= std::signbit(q(k, k)) ? 1U : 0U; });
    return odd;
  };
  return update<1>(workers, 1, 1, false, parity, [](int, int, unsigned odd) { return odd; }) != 0;
}

/// The thin SVD of the rows x cols matrix `a`, as functions. `first` and `last` are the places of
/// the largest value and the smallest.
template <class T, class Left, class Values, class Right>
struct SingularFactors {
  InputView<T> a;
  int rows;
  int cols;
  int first;
  int last;
  Left u;
  Values s;
  Right v;

  // To older hipcc, a deduction guide is for the host only.
  SHOAL_DEVICE SingularFactors(InputView<T> a, int rows, int cols, int first, int last, Left u,
                               Values s, Right v)
      : a(a), rows(rows), cols(cols), first(first), last(last), u(u), s(s), v(v) {}
};

/// Writes the Hermitian factor as U^H A, or on the `left` as A U^H, which may be finite where a
/// singular value is not. Returns whether it is.
template <class T, class Workers, class Factors, class Out>
SHOAL_DEVICE bool store_huge_hermitian(Workers& workers, bool left, const Factors& svd,
                                       const Out& unitary, const Out& hermitian) {
  using R = Real<T>;
  constexpr int headroom = 20;
  const int order = left ? svd.rows : svd.cols;
  const auto entry = [&](int i, int j) {
    T sum{0};
    for_steps(workers.team, 0, i < j ? 0 : svd.rows + svd.cols - order, [&](int l) {
      const T small = svd.a(left ? i : l, left ? l : j) * power_of_two<R>(-headroom);
      sum = sum + small * conj(left ? unitary(j, l) : unitary(l, i));
    });
    return sum * power_of_two<R>(headroom);
  };
  return are_finite_bits<R>(
      update<1>(workers, order, order, false, entry, [&](int i, int j, T value) {
        if (i >= j) hermitian(i, j) = i == j ? T{real(value)} : value;
        if (i > j) hermitian(j, i) = conj(value);
        return leading_bits(value);
      }));
}

struct PolarOutcome {
  bool negates = false;  ///< the smallest singular value, to make a rotation (Kabsch, 1976)
  bool overflows = false;
};

/// Writes the factors of the polar decomposition, or NaN if the Hermitian one overflows.
template <class T, class Workers, class Factors, class Out>
SHOAL_DEVICE PolarOutcome store_polar(Workers& workers, const SpectralFunction& function,
                                      const Factors& svd, const Out& unitary,
                                      const Out& hermitian) {
  const int k = smaller(svd.rows, svd.cols);
  const int order = function.left ? svd.rows : svd.cols;
  multiply<T>(workers, {svd.rows, svd.cols, k}, svd.u, adjoint_of(svd.v), into(unitary));
  bool negates = false;
  if constexpr (!is_complex_v<T>) {
    if (function.proper) {
      update(workers, k, k, unitary.by_rows(), unitary, into(hermitian));
      negates = reverses_orientation(workers, k, hermitian);
    }
    if (negates) {
      update(
          workers, k, k, unitary.by_rows(),
          [&](int i, int j) { return unitary(i, j) - 2 * svd.u(i, svd.last) * svd.v(j, svd.last); },
          into(unitary));
    }
  }
  if (std::fabs(svd.s(svd.first)) > Limits<Real<T>>::largest / 2) [[unlikely]] {
    if (store_huge_hermitian<T>(workers, function.left, svd, unitary, hermitian)) return {negates};
    fill(workers, svd.rows, svd.cols, unitary, not_a_number<T>());
    fill(workers, order, order, hermitian, not_a_number<T>());
    return {negates, true};
  }
  store_congruence<T>(
      workers, order, k,
      [&](int i, int l) -> T { return function.left ? svd.u(i, l) : svd.v(i, l); },
      [&](int l) { return negates && l == svd.last ? -svd.s(l) : svd.s(l); }, true, hermitian);
  return {negates};
}

struct PolarOutputs {
  Output left;
  Output values;
  Output right;  ///< the transpose of V^H
  Output unitary;
  Output hermitian;
};

/// The same from the sorted factors of `a` in device memory. Returns the info. A value that is
/// negated stays so there.
template <class T, class Workers>
SHOAL_DEVICE std::int32_t store_polar_of_outputs(Workers& workers, const SpectralFunction& function,
                                                 const Input& a, int rows, int cols,
                                                 const PolarOutputs& at, std::int64_t item) {
  const int last = smaller(rows, cols) - 1;
  const auto values = matrix_of<Real<T>>(at.values, item);
  const SingularFactors svd(
      InputView<T>(a, item), rows, cols, 0, last, matrix_of<T>(at.left, item),
      [values](int k) { return values(k, 0); },
      [v = matrix_of<T>(at.right, item)](int i, int k) { return conj(v(i, k)); });
  const PolarOutcome outcome = store_polar<T>(
      workers, function, svd, matrix_of<T>(at.unitary, item), matrix_of<T>(at.hermitian, item));
  if (outcome.negates) {
    update<1>(
        workers, 1, 1, false, [&](int, int) { return -values(last, 0); },
        [&](int, int, Real<T> value) { values(last, 0) = value; });
  }
  return outcome.overflows ? info_outside_domain : info_ok;
}

}  // namespace shoal::eigh_svd
