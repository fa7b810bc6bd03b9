// Once the unknowns inside a stretch of rows are eliminated, two equations are left: a *link*. They
// tie the pair of unknowns at its start, (x[s - 1], x[s]), to the pair at its end. Two neighbouring
// links merge into one by a QR of the pair between them, so a chain of them is solved as a tree
// (S. J. Wright, "Stable parallel algorithms for two-point boundary value problems", 1992).
#pragma once

#include "linalg/blocks/loops.hpp"
#include "linalg/blocks/scaled_rotation.hpp"
#include "linalg/tridiagonal_solve/job.hpp"
#include "linalg/tridiagonal_solve/pivots.hpp"

namespace shoal::tridiagonal_solve {

/// After a merge the left link holds the merged one, and the right one the two rows of R. In the
/// end a link's right-hand sides are replaced by the pair at its start.
template <class T>
struct Link {
  T* entries;

  /// Columns 0 and 1 are for the pair at the start, and 2 and 3 for that at the end.
  SHOAL_DEVICE T& operator()(int row, int column) const { return entries[4 * row + column]; }
  /// In R, which has ones on its diagonal: the second unknown's coefficient in the first row.
  [[nodiscard]] SHOAL_DEVICE T& coupling() const { return entries[8]; }
  [[nodiscard]] SHOAL_DEVICE T& side(int row, int c) const { return entries[9 + 2 * c + row]; }
};

/// `count` links, and one more that only holds the pair at the end.
template <class T>
struct Chain {
  T* first;
  int stride;
  int count;
  int to_the_end;  ///< the offset of that last one
  int first_row;
  int link_rows;
  int sides;

  SHOAL_DEVICE Link<T> operator[](int k) const {
    return {first + (k < count ? k * stride : to_the_end)};
  }
};

/// `boundary` is the right link's first row.
template <class T>
SHOAL_DEVICE void merge(const Link<T>& left, const Link<T>& right, int sides, int boundary,
                        Pivots<Real<T>>& pivots) {
  // The columns are the pair between the links, that at the start, and that at the end.
  T a[4][6];
  unrolled<2>([&](int i) {
    unrolled<2>([&](int j) {
      a[i][j] = left(i, 2 + j);
      a[i][2 + j] = left(i, j);
      a[2 + i][j] = right(i, j);
      a[2 + i][4 + j] = right(i, 2 + j);
      a[i][4 + j] = a[2 + i][2 + j] = T{0};
    });
  });
  const auto clear = [&](int column, int top, int bottom) {
    const ScaledRotation<T> turn(a[top][column], a[bottom][column]);
    a[top][column] = T{turn.length()};
    unrolled<6>([&](int j) {
      if (j > column) turn.apply(a[top][j], a[bottom][j]);
    });
    return turn;
  };
  const ScaledRotation<T> in_left = clear(0, 0, 1);
  const ScaledRotation<T> in_right = clear(0, 2, 3);
  const ScaledRotation<T> first = clear(0, 0, 2);
  const ScaledRotation<T> across = clear(1, 1, 3);
  const ScaledRotation<T> second = clear(1, 1, 2);
  pivots.note(first.length(), boundary - 1);
  pivots.note(second.length(), boundary);

  right.coupling() = first.divided(a[0][1]);
  unrolled<4>([&](int j) {
    right(0, j) = first.divided(a[0][2 + j]);
    right(1, j) = second.divided(a[1][2 + j]);
    left(0, j) = a[2][2 + j];
    left(1, j) = a[3][2 + j];
  });
  for_steps(LaneTeam{}, 0, sides, [&](int c) {
    T b[] = {left.side(0, c), left.side(1, c), right.side(0, c), right.side(1, c)};
    in_left.apply(b[0], b[1]);
    in_right.apply(b[2], b[3]);
    first.apply(b[0], b[2]);
    across.apply(b[1], b[3]);
    second.apply(b[1], b[2]);
    right.side(0, c) = first.divided(b[0]);
    right.side(1, c) = second.divided(b[1]);
    left.side(0, c) = b[2];
    left.side(1, c) = b[3];
  });
}

/// Merges all the links into the first, and syncs.
template <class Team, class T>
SHOAL_DEVICE void merge_all(const Team& team, const Chain<T>& chain, Pivots<Real<T>>& pivots) {
  SHOAL_UNROLL(1)
  for (int step = 1; step < chain.count; step *= 2) {
    SHOAL_UNROLL(1)
    for (int k = (2 * team.rank() + 1) * step; k < chain.count; k += 2 * team.size() * step) {
      merge(chain[k - step], chain[k], chain.sides, chain.first_row + k * chain.link_rows, pivots);
    }
    team.sync();
  }
}

/// For one lane, when the first link spans a system of order n. The unknowns outside it are zero.
template <class T>
SHOAL_DEVICE void solve_ends(const Chain<T>& chain, int n, Pivots<Real<T>>& pivots) {
  const Link<T> link = chain[0];
  const Link<T> end = chain[chain.count];
  const ScaledRotation<T> first(link(0, 1), link(1, 1));
  T coupling = link(0, 2);
  T corner = link(1, 2);
  first.apply(coupling, corner);
  const ScaledRotation<T> second(corner, T{0});
  pivots.note(first.length(), 0);
  pivots.note(second.length(), n - 1);
  const bool singular = pivots.first_zero != Pivots<Real<T>>::no_zero;
  for_steps(LaneTeam{}, 0, chain.sides, [&](int c) {
    T b[] = {link.side(0, c), link.side(1, c), T{0}};
    first.apply(b[0], b[1]);
    second.apply(b[1], b[2]);
    const T last = singular ? not_a_number<T>() : second.divided(b[1]);
    link.side(1, c) = multiply_add(-first.divided(coupling), last, first.divided(b[0]));
    end.side(0, c) = last;
    link.side(0, c) = end.side(1, c) = T{0};
  });
}

/// From the pairs at the two ends, finds those at the starts of the other links, and syncs.
template <class Team, class T>
SHOAL_DEVICE void resolve_all(const Team& team, const Chain<T>& chain) {
  SHOAL_UNROLL(1)
  for (int step = chain.count > 1 ? 1 << highest_bit(chain.count - 1) : 0; step > 0; step /= 2) {
    SHOAL_UNROLL(1)
    for (int k = (2 * team.rank() + 1) * step; k < chain.count; k += 2 * team.size() * step) {
      const Link<T> link = chain[k];
      for_steps(LaneTeam{}, 0, chain.sides, [&](int c) {
        T x[] = {link.side(0, c), link.side(1, c)};
        unrolled<4>([&](int j) {
          const T known = chain[j < 2 ? k - step : k + step].side(j % 2, c);
          unrolled<2>([&](int i) { x[i] = multiply_add(-link(i, j), known, x[i]); });
        });
        link.side(0, c) = multiply_add(-link.coupling(), x[1], x[0]);
        link.side(1, c) = x[1];
      });
    }
    team.sync();
  }
}

}  // namespace shoal::tridiagonal_solve
