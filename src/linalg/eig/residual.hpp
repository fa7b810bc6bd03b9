// Checks finished eigenvectors against the input. Balancing usually gains accuracy, but scaling the
// vectors back can magnify their errors without bound (Watkins, 2006).
#pragma once

#include "core/exponent.hpp"
#include "linalg/eig/job.hpp"
#include "team/loops.hpp"

namespace shoal::eig {

/// The 1-norm and the Frobenius norm of a matrix, of which each lane has seen some columns.
template <class R>
struct Norms {
  R largest_sum = 0;
  R square = 0;

  template <class T>
  SHOAL_DEVICE void add_to_column(T entry) {
    largest_sum += abs1(entry);
    square += abs_squared(entry);
  }

  SHOAL_DEVICE void add_columns(const Norms& others) {
    largest_sum = larger(largest_sum, others.largest_sum);
    square += others.square;
  }
};

/// The limit on a residual, relative to the norm of A: well within the documented 30 n eps.
template <class R>
SHOAL_DEVICE R residual_bound(int n) {
  return 10 * static_cast<R>(n) * Limits<R>::epsilon;
}

/// Whether a residual is within that limit in both norms. Takes each lane's partial norms, and
/// gives every lane the result.
template <concepts::Team Team, class R>
SHOAL_DEVICE bool is_small_beside(const Team& team, const Norms<R>& residual, const Norms<R>& a,
                                  int n) {
  const R bound = residual_bound<R>(n);
  // The sums go first: unlike the maxima, they are sure to carry a NaN to every lane.
  return team_sum(team, residual.square) <= bound * bound * team_sum(team, a.square) &&
         team_max(team, residual.largest_sum) <= bound * team_max(team, a.largest_sum);
}

/// A V = V W as it stands in the caller's arrays, or for left vectors A^H V = V W^H, scaled so that
/// A's largest entry is near 1.
template <class T>
struct Eigenpairs {
  using R = Real<T>;
  using C = Complex<R>;

  InputView<T> input;
  StridedView<C> w;
  StridedView<C> v;
  int n;
  R scale;
  bool left;

  SHOAL_DEVICE Eigenpairs(const Request& request, std::int64_t item, int order, R unit,
                          bool of_left)
      : input(request.a, item),
        w(matrix_of<C>(request.values, item)),
        v(matrix_of<C>(of_left ? request.left_vectors : request.vectors, item)),
        n(order),
        scale(unit),
        left(of_left) {}

  [[nodiscard]] SHOAL_DEVICE T a(int i, int k) const {
    const T entry = input(left ? k : i, left ? i : k) * scale;
    return left ? conj(entry) : entry;
  }

  [[nodiscard]] SHOAL_DEVICE C value(int j) const {
    return (left ? conj(w(j, 0)) : w(j, 0)) * scale;
  }

  /// Entry i of the residual that the vector `x(k)` has with a value.
  template <concepts::Team Team, class Vector>
  [[nodiscard]] SHOAL_DEVICE C residual(int i, C shift, const Vector& x) const {
    C sum = -(shift * x(i));
    pipelined<Team, 4>(
        0, n, 1, [&](int k) { return Pair<T, C>{a(i, k), x(k)}; },
        [&](int, const Pair<T, C>& term) { sum = multiply_add(term.first, term.second, sum); });
    return sum;
  }

  /// The norms of this lane's columns of the matrix `entry(i, j)`.
  template <concepts::Team Team, class Entry>
  [[nodiscard]] SHOAL_DEVICE Norms<R> norms_of(const Team& team, const Entry& entry) const {
    Norms<R> all;
    for_lanes(team, 0, n, [&](int j) {
      Norms<R> column;
      for_steps(team, 0, n, [&](int i) { column.add_to_column(entry(i, j)); });
      all.add_columns(column);
    });
    return all;
  }

  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE Norms<R> norms_of_a(const Team& team) const {
    return norms_of(team, [&](int i, int j) { return a(i, j); });
  }

  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE bool are_accurate(const Team& team) const {
    const Norms<R> of_residual = norms_of(team, [&](int i, int j) {
      return residual<Team>(i, value(j), [&](int k) { return v(k, j); });
    });
    return is_small_beside(team, of_residual, norms_of_a(team), n);
  }
};

/// Calls `body(left)` for each side whose vectors are wanted.
template <concepts::Team Team, class Body>
SHOAL_DEVICE void for_sides(const Team& team, const Options& options, const Body& body) {
  if constexpr (fixed_order<Team> > 0) {
    body(false);
  } else {
    for_steps(team, options.left ? 0 : 1, options.vectors ? 2 : 1,
              [&](int side) { body(side == 0); });
  }
}

}  // namespace shoal::eig
