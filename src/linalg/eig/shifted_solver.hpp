// Solves (H - shift I) x = b for a Hessenberg matrix, with rotations of its columns from the last
// one back, which need room for one column only (Henry, 1994).
#pragma once

#include "team/norms.hpp"

namespace shoal::eig {

/// A complex vector in memory that is aligned for real numbers only.
template <class R>
struct SplitVector {
  R* parts;

  SHOAL_DEVICE Complex<R> operator()(int i) const { return {parts[i + i], parts[i + i + 1]}; }

  SHOAL_DEVICE void set(int i, Complex<R> x) const {
    parts[i + i] = x.re;
    parts[i + i + 1] = x.im;
  }
};

/// `h` has a real subdiagonal and a norm of about 1 or more.
template <concepts::Team Team, class View>
class ShiftedSolver {
 public:
  using R = Real<typename View::Scalar>;
  using C = Complex<R>;

  /// `memory` is room for 3 n real numbers.
  SHOAL_DEVICE ShiftedSolver(const Team& team, const View& h, int n, R* memory)
      : team_(team), h_(h), n_(n), column_{memory}, sines_(memory + n + n) {}

  /// Overwrites b in `x` with the solution, for H or its `adjoint`. Tiny pivots are replaced by
  /// epsilon. x is scaled down to avoid overflow, and every lane gets that factor. The caller syncs
  /// before; it syncs after.
  [[nodiscard]] SHOAL_DEVICE R solve(bool adjoint, C shift, const SplitVector<R>& x) const {
    // With its rows and columns reversed, the adjoint is upper Hessenberg again.
    const auto at = [&](int i) { return adjoint ? n_ - 1 - i : i; };
    const auto entry = [&](int i, int j) {
      const C stored{adjoint ? conj(h_(at(j), at(i))) : h_(i, j)};
      return i == j ? stored - shift : stored;
    };
    for_lanes(team_, 0, n_, [&](int i) { column_.set(i, entry(i, n_ - 1)); });
    team_.sync();

    R scale = 1;
    SHOAL_UNROLL(1)
    for (int k = n_ - 1; k >= 0; --k) {
      const R beside = k > 0 ? entry(k, k - 1).re : 0;
      C pivot = column_(k);
      if (abs1(pivot) + abs1(beside) < Limits<R>::epsilon) pivot = C{Limits<R>::epsilon};
      const R over_length = rsqrt_of_normal(abs_squared(pivot) + beside * beside);
      const C c = pivot * over_length;
      const R s = beside * over_length;
      C y = x(at(k)) * over_length;
      if (abs_max(y) > power_of_two<R>(max_growth)) [[unlikely]] {
        const R shrink = unit_scale(abs_max(y));
        team_.sync();
        for_lanes(team_, 0, n_, [&](int i) { x.set(i, x(i) * shrink); });
        team_.sync();
        y = y * shrink;
        scale *= shrink;
      }
      for_lanes(team_, 0, k, [&](int i) {
        const C before = entry(i, k - 1);
        const C own = column_(i);
        x.set(at(i), multiply_add(-y, multiply_add(conj(c), own, s * before), x(at(i))));
        column_.set(i, c * before - s * own);
      });
      team_.sync();
      if (team_.rank() == 0) {
        column_.set(k, c);
        sines_[k] = s;
        x.set(at(k), y);
      }
    }
    if (team_.rank() == 0) rotate_back(x, at);
    team_.sync();
    return scale;
  }

 private:
  static constexpr int max_growth = 16;

  template <class At>
  SHOAL_DEVICE void rotate_back(const SplitVector<R>& x, const At& at) const {
    C carried = conj(column_(0)) * x(at(0));
    for_steps(team_, 1, n_, [&](int k) {
      const C y = x(at(k));
      x.set(at(k - 1), multiply_add(column_(k), carried, sines_[k] * y));
      carried = conj(column_(k)) * y - sines_[k] * carried;
    });
    x.set(at(n_ - 1), carried);
  }

  const Team& team_;
  View h_;
  int n_;
  SplitVector<R> column_;  // the column being rotated, and below it the cosines so far
  R* sines_;
};

}  // namespace shoal::eig
