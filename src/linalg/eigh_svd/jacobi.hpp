// What the Jacobi methods for matrices in registers share.
#pragma once

#include "linalg/eigh_svd/finish.hpp"
#include "team/staging.hpp"

namespace shoal::eigh_svd {

/// A column-major matrix that is indexed only by constants, so that it stays in registers.
template <class T, int N>
struct FixedMatrix {
  T at[N * N];

  SHOAL_DEVICE T* column(int j) { return at + j * N; }
  SHOAL_DEVICE T& operator()(int i, int j) { return column(j)[i]; }
  SHOAL_DEVICE MatrixView<T, Memory::on_chip> view() { return {at, N}; }

  /// Calls `body(i, j)` for each entry.
  template <class Body>
  static SHOAL_DEVICE void each(const Body& body) {
    unrolled<N * N>([&](int k) { body(k % N, k / N); });
  }

  /// Calls `body(p, q)` for each p < q.
  template <class Body>
  static SHOAL_DEVICE void each_pair(const Body& body) {
    each([&](int q, int p) {
      if (p < q) body(p, q);
    });
  }

  SHOAL_DEVICE void set_identity() {
    each([&](int i, int j) { (*this)(i, j) = T{static_cast<Real<T>>(i == j)}; });
  }

  SHOAL_DEVICE void swap_columns_if(bool condition, int p, int q) {
    unrolled<N>([&](int i) { swap_if(condition, (*this)(i, p), (*this)(i, q)); });
  }

  template <class V>
  static SHOAL_DEVICE void swap_if(bool condition, V& x, V& y) {
    const V first = condition ? y : x;
    y = condition ? x : y;
    x = first;
  }

  /// Scales it so that its largest real or imaginary part is near 2^target. Returns the factor that
  /// undoes that, or NaN if an entry is not finite.
  SHOAL_DEVICE Real<T> scale_to(int target) {
    using R = Real<T>;
    Peak<T> peak;
    unrolled<N * N>([&](int k) { peak.add(at[k]); });
    const int shift = smaller(target - exponent_of(peak.size()), +safe_exponent<R>);
    unrolled<N * N>([&](int k) { at[k] = at[k] * power_of_two<R>(shift); });
    return is_finite(peak.size()) ? power_of_two<R>(-shift) : not_a_number<R>();
  }

  /// Normalizes column j, whose norm is near 1, and gives it the phase of team/phase.hpp. Returns
  /// that phase factor.
  SHOAL_DEVICE T normalize(int j) {
    T* const x = column(j);
    PeakSearch<T> peak;
    Real<T> square = 0;
    unrolled<N>([&](int u) {
      square += abs_squared(x[u]);
      peak.offer(N - 1 - u, x[N - 1 - u]);
    });
    const T phase = phase_for(peak.entry);
    const T factor = phase * rsqrt_of_normal(square);
    unrolled<N>([&](int i) {
      const T entry = x[i] * factor;
      x[i] = i == peak.row ? T{real(entry)} : entry;
    });
    return phase;
  }
};

/// The smaller of the rotations that diagonalize the Hermitian matrix (first, off; *, second).
template <class T>
class JacobiRotation {
 public:
  using R = Real<T>;

  /// |off|^2 is a normal number, and no square overflows.
  SHOAL_DEVICE JacobiRotation(R first, R second, T off) {
    const R half_gap = (second - first) / 2;
    const R square = half_gap * half_gap + abs_squared(off);
    const R radius = square * rsqrt_of_normal(square);
    const R base = std::fabs(half_gap) + radius;
    const R over_length = rsqrt_of_normal(base * base + abs_squared(off));
    c_ = base * over_length;
    s_ = off * std::copysign(over_length, half_gap);
    shift_ = std::copysign(abs_squared(off) * quick_reciprocal(base), half_gap);
  }

  /// What the second diagonal entry gains, and the first loses.
  [[nodiscard]] SHOAL_DEVICE R shift() const { return shift_; }

  /// Rotates one row's entries in the two columns.
  SHOAL_DEVICE void apply(T& x, T& y) const {
    const T turned = multiply_add(-conj(s_), y, c_ * x);
    y = multiply_add(s_, x, c_ * y);
    x = turned;
  }

  template <int N>
  SHOAL_DEVICE void apply(FixedMatrix<T, N>& a, int p, int q) const {
    unrolled<N>([&](int i) { apply(a(i, p), a(i, q)); });
  }

 private:
  R c_;
  T s_;
  R shift_;
};

/// Repeats `sweep()` until it says that it rotated nothing. Returns the matrix's info.
template <class R, class Sweep>
SHOAL_DEVICE std::int32_t sweep_until_done(R unscale, int limit, const Sweep& sweep) {
  if (!is_finite(unscale)) return info_not_finite;
  int busy = 1;
  SHOAL_UNROLL(1)
  for (; busy != 0 && limit > 0; --limit) {
    busy = sweep() ? 1 : 0;
    forget(busy);
  }
  return busy != 0 ? info_no_convergence : info_ok;
}

}  // namespace shoal::eigh_svd
