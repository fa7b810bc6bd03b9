// Once the unknowns inside a stretch of rows are eliminated, two equations are left: a *link*. They
// tie the pair of unknowns at its start, (x[s - 1], x[s]), to the pair at its end. Two neighbouring
// links merge into one by a QR of the pair between them, so a chain of them is solved as a tree
// (S. J. Wright, "Stable parallel algorithms for two-point boundary value problems", 1992).
#pragma once

#include "linalg/tridiagonal_solve/job.hpp"
#include "linalg/tridiagonal_solve/pivots.hpp"
#include "team/loops.hpp"
#include "team/scaled_rotation.hpp"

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

/// On one lane: eliminates the pair between two links. `boundary` is the right link's first row.
/// The rows of R are kept only if the pass `Solves`.
template <bool Solves, class T>
SHOAL_DEVICE void merge(const Link<T>& left, const Link<T>& right, int sides, int boundary,
                        Pivots& pivots) {
  // The rotations come from the two columns of the pair between the links.
  const ScaledRotations<T, 4> first({left(0, 2), left(1, 2), right(0, 0), right(1, 0)});
  const auto turn_first = [&](T(&x)[4]) {
    first.template turn<1>(x[0], x[1]);
    first.template turn<2>(x[0], x[2]);
    first.template turn<3>(x[0], x[3]);
  };
  T next[] = {left(0, 3), left(1, 3), right(0, 1), right(1, 1)};
  turn_first(next);
  const ScaledRotations<T, 3> second({next[1], next[2], next[3]});
  pivots.note(first, boundary - 1);
  pivots.note(second, boundary);

  T start[2][4];
  T end[2][4];
  unrolled<2>([&](int j) {
    unrolled<2>([&](int i) {
      start[j][i] = left(i, j);
      end[j][2 + i] = right(i, 2 + j);
    });
    first.template turn<1>(start[j][0], start[j][1]);
    first.template turn_top<2>(start[j][0], start[j][2]);
    first.template turn_top<3>(start[j][0], start[j][3]);
    end[j][1] = T{0};
    first.template turn_bottom<2>(end[j][0], end[j][2]);
    first.template turn<3>(end[j][0], end[j][3]);
  });
  const auto finish = [&](T(&x)[4], const auto& entry) {
    second.template turn<1>(x[1], x[2]);
    second.template turn<2>(x[1], x[3]);
    if constexpr (Solves) {
      entry(right, 0) = first.divided(x[0]);
      entry(right, 1) = second.divided(x[1]);
    }
    entry(left, 0) = x[2];
    entry(left, 1) = x[3];
  };
  if constexpr (Solves) right.coupling() = first.divided(next[0]);
  unrolled<2>([&](int j) {
    finish(start[j], [&](const Link<T>& link, int i) -> T& { return link(i, j); });
    finish(end[j], [&](const Link<T>& link, int i) -> T& { return link(i, 2 + j); });
  });
  for_steps(LaneTeam{}, 0, sides, [&](int c) {
    T b[] = {left.side(0, c), left.side(1, c), right.side(0, c), right.side(1, c)};
    turn_first(b);
    finish(b, [&](const Link<T>& link, int i) -> T& { return link.side(i, c); });
  });
}

/// Merges all the links into the first, as a binary tree. Each lane notes its own `pivots`. The
/// caller syncs before; it syncs after each level.
template <bool Solves, concepts::Team Team, class T>
SHOAL_DEVICE void merge_all(const Team& team, const Chain<T>& chain, Pivots& pivots) {
  SHOAL_UNROLL(1)
  for (int step = 1; step < chain.count; step *= 2) {
    SHOAL_UNROLL(1)
    for (int k = (2 * team.rank() + 1) * step; k < chain.count; k += 2 * team.size() * step) {
      merge<Solves>(chain[k - step], chain[k], chain.sides, chain.first_row + k * chain.link_rows,
                    pivots);
    }
    team.sync();
  }
}

/// On one lane, once the first link spans a system of order n: solves for x[0] and x[n - 1], and
/// leaves the pairs at the two ends in the first and last links. They are NaN after a zero pivot.
template <class T>
SHOAL_DEVICE void solve_ends(const Chain<T>& chain, int n, Pivots& pivots) {
  const Link<T> link = chain[0];
  const Link<T> end = chain[chain.count];
  const ScaledRotations<T, 2> first({link(0, 1), link(1, 1)});
  T coupling = link(0, 2);
  T corner = link(1, 2);
  first.template turn<1>(coupling, corner);
  const ScaledRotations<T, 2> second({corner, T{0}});
  pivots.note(first, 0);
  pivots.note(second, n - 1);
  const bool singular = pivots.first_zero != Pivots::no_zero;
  for_steps(LaneTeam{}, 0, chain.sides, [&](int c) {
    T b[] = {link.side(0, c), link.side(1, c), T{0}};
    first.template turn<1>(b[0], b[1]);
    second.template turn_top<1>(b[1], b[2]);
    const T last = singular ? not_a_number<T>() : second.divided(b[1]);
    link.side(1, c) = multiply_add(-first.divided(coupling), last, first.divided(b[0]));
    end.side(0, c) = last;
    link.side(0, c) = end.side(1, c) = T{0};
  });
}

/// Back substitution down the tree: from the pairs at the two ends, finds those at the starts of
/// the other links. The caller syncs before; it syncs after each level.
template <concepts::Team Team, class T>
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
