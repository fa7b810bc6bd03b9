// The eigenvectors of a Schur form, by a back-substitution that cannot overflow (trevc).
//
// They overwrite the Schur form as a triangular matrix X. The vector of a real matrix's eigenvalue
// with positive imaginary part has its real and imaginary parts in its block's two columns.
#pragma once

#include "linalg/eig/diagonal_solver.hpp"

namespace shoal::eig {

/// The imaginary part of eigenvalue j of a real Schur form in standard form.
template <class View>
SHOAL_DEVICE auto imaginary_part(const View& t, int n, int j) {
  using R = typename View::Scalar;
  const bool is_second = j > 0 && t(j, j - 1) != 0;
  const bool is_first = j + 1 < n && t(j + 1, j) != 0;
  R b = 0;
  R c = 0;
  if (is_second) {
    b = std::fabs(t(j - 1, j));
    c = std::fabs(t(j, j - 1));
  }
  if (is_first) {
    b = std::fabs(t(j, j + 1));
    c = std::fabs(t(j + 1, j));
  }
  if (c == 0) return R{0};
  // One square root is exact more often than two, but b * c must not overflow or underflow.
  const R size = is_safe_square(b * c) ? std::sqrt(b * c) : std::sqrt(b) * std::sqrt(c);
  return is_second ? -size : size;
}

/// Eigenvalue j of a Schur form, real and in standard form or complex.
template <class View, class T = typename View::Scalar>
SHOAL_DEVICE ComplexOf<T> eigenvalue(const View& t, [[maybe_unused]] int n, int j) {
  if constexpr (is_complex_v<T>) {
    return t(j, j);
  } else {
    return {t(j, j), imaginary_part(t, n, j)};
  }
}

/// One lane's back substitution for one eigenvector. Its largest entry is at least about 1.
template <concepts::Team Team, class View>
class Substitution {
 public:
  using T = typename View::Scalar;
  using R = Real<T>;
  using C = Complex<R>;

  /// For the block that ends in column `last`. `pair_size` is its imaginary part if it is 2x2.
  SHOAL_DEVICE Substitution(const View& t, int last, R pair_size)
      : t_(t),
        last_(last),
        is_pair_(pair_size != 0),
        re_(t.column(is_pair_ || in_registers ? larger(last - 1, 0) : last)),
        im_(t.column(last)),
        solver_({real(im_[last]), imag(im_[last]) + pair_size}) {}

  /// Finds the entries of the block of `Rows` rows that starts at row i, and does not store them.
  template <int Rows>
  SHOAL_DEVICE void solve(int i, C (&x)[2]) {
    if (i + Rows - 1 == last_) {
      x[0] = C{1};
      if constexpr (Rows == 2) solver_.start_pair(t_, i, x);
      return;
    }
    struct Term {
      T row[Rows];
      C x;
    };
    x[0] = x[1] = C{0};
    pipelined<Team>(
        i + Rows, last_ + 1, 1,
        [&](int k) {
          Term term{{}, entry(k)};
          unrolled<Rows>([&](int r) { term.row[r] = t_(i + r, k); });
          return term;
        },
        [&](int, const Term& term) {
          unrolled<Rows>([&](int r) { x[r] = multiply_add(-term.row[r], term.x, x[r]); });
        });
    if (!is_complex_v<T> && !is_pair_) x[0].im = x[1].im = 0;

    const R shrink = solver_.template solve<Rows>(t_, i, x);
    if (shrink != 1) [[unlikely]] {
      for_steps(Solo<Team>{}, i + Rows, last_ + 1, [&](int k) { set(k, entry(k) * shrink); });
    }
  }

  SHOAL_DEVICE void set(int k, C x) const {
    if constexpr (is_complex_v<T>) {
      im_[k] = x;
    } else {
      if (is_pair_) re_[k] = x.re;
      im_[k] = is_pair_ ? x.im : x.re;
    }
  }

 private:
  static constexpr bool in_registers = fixed_order<Team> > 0;

  [[nodiscard]] SHOAL_DEVICE C entry(int k) const {
    if constexpr (is_complex_v<T>) {
      return im_[k];
    } else {
      const C parts{re_[k], im_[k]};
      return in_registers && !is_pair_ ? C{parts.im} : parts;
    }
  }

  View t_;
  int last_;
  bool is_pair_;
  T* re_;  // a real matrix's real parts; in registers, only those of a pair
  T* im_;  // column `last`
  DiagonalSolver<R> solver_;
};

/// `part(j)` is the imaginary part of eigenvalue j of a real matrix, else zero.
template <int N, class View, class Part>
SHOAL_DEVICE void substitute_all(const RegisterTeam<N>& team, const View& t, int /*n*/,
                                 const Part& part) {
  for_steps(team, 0, N, [&](int done) {
    const int last = N - 1 - done;
    if (part(last) > 0) return;
    Substitution<RegisterTeam<N>, View> vector(t, last, -part(last));
    for_steps(team, done, N, [&](int passed) {
      const int i = N - 1 - passed;
      ComplexOf<typename View::Scalar> x[2] = {};
      if (part(i) == 0) {
        vector.template solve<1>(i, x);
        vector.set(i, x[0]);
      } else if constexpr (!is_complex_v<typename View::Scalar>) {
        if (i == 0 || part(i) > 0) return;
        vector.template solve<2>(i - 1, x);
        vector.set(i - 1, x[0]);
        vector.set(i, x[1]);
      }
    });
  });
}

template <concepts::Team Team, class View, class Part>
SHOAL_DEVICE void substitute_all(const Team& team, const View& t, int n, const Part& part) {
  using T = typename View::Scalar;
  // A vector reads no column to its right, and no row that it has passed. So X can overwrite T if
  // the lanes take the last vectors first, and go up the rows together.
  SHOAL_UNROLL(1)
  for (int top = n - 1; top >= 0;) {
    // Each lane gets a whole block: the one that lies `rank` blocks before `top`.
    int last = -1;
    int next_top = top;
    if constexpr (is_complex_v<T>) {
      last = top - team.rank();
      next_top = top - team.size();
    } else {
      SHOAL_UNROLL(1)
      for (int lane = 0; lane < team.size() && next_top >= 0; ++lane) {
        if (lane == team.rank()) last = next_top;
        next_top -= part(next_top) < 0 ? 2 : 1;
      }
    }
    const int column = last < 0 ? top : last;
    Substitution<Team, View> vector(t, column, -part(column));

    SHOAL_UNROLL(1)
    for (int i = top; i >= 0; --i) {
      const bool two_rows = part(i) < 0;
      const bool active = i <= last;
      ComplexOf<T> x[2] = {};
      if constexpr (!is_complex_v<T>) {
        if (two_rows) --i;
        if (two_rows && active) vector.template solve<2>(i, x);
      }
      if (!two_rows && active) vector.template solve<1>(i, x);
      team.sync();
      if (active) vector.set(i, x[0]);
      if (active && two_rows) vector.set(i + 1, x[1]);
    }
    top = next_top;
  }
}

/// Overwrites the Schur form `t` with X. A real `t` is in standard form, and `imaginary` gets the n
/// imaginary parts of its eigenvalues, which then mark the 2x2 blocks. The caller syncs before; it
/// syncs at the end.
template <concepts::Team Team, class View, class R>
SHOAL_DEVICE void back_substitute(const Team& team, const View& t, int n, R* imaginary) {
  constexpr bool is_real = !is_complex_v<typename View::Scalar>;
  if constexpr (is_real) {
    for_lanes(team, 0, n, [&](int j) { imaginary[j] = imaginary_part(t, n, j); });
    team.sync();
  }
  substitute_all(team, t, n, [&](int j) { return is_real ? imaginary[j] : R{0}; });
  team.sync();
}

}  // namespace shoal::eig
