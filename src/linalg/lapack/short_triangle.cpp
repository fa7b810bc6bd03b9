#include "linalg/lapack/short_triangle.hpp"

#include "linalg/lapack/vector.hpp"

namespace shoal::lapack {
namespace {

constexpr Int block = 4;

/// Counts the unknowns in the order in which they are found.
template <class R>
struct Substitution {
  ConstMatrix<R> a;
  bool upper;
  bool unit_diagonal;
  R* x;

  [[nodiscard]] Int place(Int k) const { return upper ? a.rows - 1 - k : k; }

  /// Finds `count` unknowns, given those before them and their `sums` with each row.
  void solve_block(Int first, Int count, const R (&sums)[block]) const {
    R found[block];
    for (Int r = 0; r < count; ++r) {
      const Int i = place(first + r);
      R rest = x[i] - sums[r];
      for (Int c = 0; c < r; ++c) rest -= a(i, place(first + c)) * found[c];
      x[i] = found[r] = unit_diagonal ? rest : rest / a(i, i);
    }
  }

  void by_rows() const {
    constexpr Int width = vector_bytes / sizeof(R);
    solve_block(0, a.rows % block, {});
    for (Int done = a.rows % block; done < a.rows; done += block) {
      const Int begin = upper ? a.rows - done : 0;
      const R* const known = x + begin;
      const R* rows[block];
      for (Int r = 0; r < block; ++r) rows[r] = a.at(place(done + r), begin);
      Vector<R> parts[block] = {};
      Int j = 0;
      for (; j + width <= done; j += width) {
        for (Int r = 0; r < block; ++r)
          parts[r] += vector_at<R>(rows[r] + j) * vector_at<R>(known + j);
      }
      R sums[block];
      for (Int r = 0; r < block; ++r) {
        sums[r] = parts[r][0] + parts[r][1];
        if constexpr (width == 4) sums[r] += parts[r][2] + parts[r][3];
      }
      for (; j < done; ++j) {
        for (Int r = 0; r < block; ++r) sums[r] += rows[r][j] * known[j];
      }
      solve_block(done, block, sums);
    }
  }

  void by_columns() const {
    for (Int done = 0; done + block <= a.rows; done += block) {
      solve_block(done, block, {});
      const Int begin = upper ? 0 : done + block;
      const R* cols[block];
      R found[block];
      for (Int c = 0; c < block; ++c) {
        cols[c] = a.at(begin, place(done + c));
        found[c] = x[place(done + c)];
      }
      R* __restrict const rest = x + begin;
      for (Int i = 0; i < a.rows - done - block; ++i) {
        rest[i] -= (cols[0][i] * found[0] + cols[1][i] * found[1]) +
                   (cols[2][i] * found[2] + cols[3][i] * found[3]);
      }
    }
    solve_block(a.rows / block * block, a.rows % block, {});
  }
};

}  // namespace

template <class R>
void substitute_short(const ConstMatrix<R>& a, bool upper, bool unit_diagonal, R* x) {
  const Substitution<R> substitution{a, upper, unit_diagonal, x};
  a.by_columns() ? substitution.by_columns() : substitution.by_rows();
}

template void substitute_short(const ConstMatrix<float>&, bool, bool, float*);
template void substitute_short(const ConstMatrix<double>&, bool, bool, double*);

}  // namespace shoal::lapack
