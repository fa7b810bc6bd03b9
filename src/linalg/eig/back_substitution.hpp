// The eigenvectors of a Schur form, by a back-substitution that cannot overflow (trevc).
//
// They overwrite the Schur form as a triangular matrix X. The vector of a real matrix's eigenvalue
// with positive imaginary part has its real and imaginary parts in its block's two columns.
#pragma once

#include "linalg/blocks/norms.hpp"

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
  // Only a product that is safe loses nothing, and its root is exact more often than two roots'.
  const R size = is_safe_square(b * c) ? std::sqrt(b * c) : std::sqrt(b) * std::sqrt(c);
  return is_second ? -size : size;
}

/// One eigenvector in the making, by one lane. Its entries stay below about 2^max_growth, and one
/// of them is at least about 1.
template <class Team, class View>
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
        value_(real(im_[last]), imag(im_[last]) + pair_size),
        smallest_pivot_(larger(Limits<R>::epsilon * abs1(value_), +Limits<R>::underflow_floor)) {}

  /// Finds the entries of the block of `Rows` rows that starts at row i, and does not store them.
  template <int Rows>
  SHOAL_DEVICE void solve(int i, C (&x)[2]) {
    if (i + Rows - 1 == last_) {
      x[0] = C{1};
      if constexpr (Rows == 2) start_pair(i, x);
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

    R shrink = 1;
    if constexpr (Rows == 1) {
      x[0] = divide(x[0], C{t_(i, i)} - value_, shrink);
    } else {
      solve_block(i, x, shrink);
    }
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
  static constexpr int max_growth = 10;
  static constexpr bool in_registers = fixed_order<Team> > 0;

  [[nodiscard]] SHOAL_DEVICE C entry(int k) const {
    if constexpr (is_complex_v<T>) {
      return im_[k];
    } else {
      const C parts{re_[k], im_[k]};
      return in_registers && !is_pair_ ? C{parts.im} : parts;
    }
  }

  /// The block's own eigenvector, turned so that X is triangular.
  SHOAL_DEVICE void start_pair(int i, C (&x)[2]) const {
    const R b = t_(i, i + 1);
    const R c = t_(i + 1, i);
    const bool b_is_larger = std::fabs(b) >= std::fabs(c);
    const R ratio = value_.im / (b_is_larger ? b : -c);
    x[0] = C{b_is_larger ? 1 : ratio};
    x[1] = C{0, b_is_larger ? ratio : 1};
  }

  [[nodiscard]] SHOAL_DEVICE C raised(C pivot) const {
    return abs1(pivot) < smallest_pivot_ ? C{smallest_pivot_} : pivot;
  }

  /// sum / pivot. Where that would be large, it is scaled to about 1 and `shrink` takes the factor.
  SHOAL_DEVICE C divide(C sum, C pivot, R& shrink) const {
    pivot = raised(pivot);
    const int pivot_size = exponent_of(abs_max(pivot));
    const int sum_size = exponent_of(abs_max(sum));
    const bool too_large = sum_size - pivot_size > max_growth;
    shrink = too_large ? power_of_two<R>(pivot_size - sum_size) : 1;
    pivot = pivot * power_of_two<R>(-pivot_size);
    sum = sum * power_of_two<R>(too_large ? -sum_size : -pivot_size);
    return sum * (conj(pivot) * reciprocal_of_normal(abs_squared(pivot)));
  }

  /// Elimination with row pivoting on a 2x2 block less the eigenvalue.
  SHOAL_DEVICE void solve_block(int i, C (&x)[2], R& shrink) const {
    const C diagonal = C{t_(i, i)} - value_;
    const C b{t_(i, i + 1)};
    const C c{t_(i + 1, i)};
    const bool swapped = abs1(c) > abs1(diagonal);
    if (swapped) swap_values(x[0], x[1]);
    const C pivot = raised(swapped ? c : diagonal);
    const C beside = swapped ? diagonal : b;
    const C multiplier = divide(swapped ? diagonal : c, pivot, shrink);
    R first_shrink = 1;
    x[1] = divide(x[1] - multiplier * x[0], (swapped ? b : diagonal) - multiplier * beside,
                  first_shrink);
    x[0] = divide(x[0] * first_shrink - beside * x[1], pivot, shrink);
    x[1] = x[1] * shrink;
    shrink *= first_shrink;
  }

  View t_;
  int last_;
  bool is_pair_;
  T* re_;  // a real matrix's real parts; in registers, only those of a pair
  T* im_;  // column `last`
  C value_;
  R smallest_pivot_;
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

template <class Team, class View, class Part>
SHOAL_DEVICE void substitute_all(const Team& team, const View& t, int n, const Part& part) {
  using T = typename View::Scalar;
  // A vector needs no column to its right, and no row once it has passed it. So the lanes take
  // the last vectors first, and go up the rows together.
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

/// Overwrites `t` with X. For a real matrix it fills `imaginary` with the n imaginary parts of the
/// eigenvalues, which then mark the blocks. Syncs at the end.
template <class Team, class View, class R>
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
