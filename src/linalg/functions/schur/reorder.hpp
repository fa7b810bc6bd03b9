// Moves chosen eigenvalues to the top of a Schur form (trsen), by swaps of neighbouring blocks (Bai
// and Demmel, 1993). A round makes every swap that is due, since no two of them share a block.
#pragma once

#include "linalg/eig/two_by_two.hpp"
#include "linalg/functions/schur/blocks.hpp"

namespace shoal::functions {

/// Two neighbouring diagonal blocks, and the unitary Q of the similarity made on them so far.
template <class T>
class Window {
 public:
  static constexpr int most = 2 * Block<T>::order;

  /// The blocks of orders `upper` and `lower`, from row `first` on.
  template <class View>
  SHOAL_DEVICE Window(const View& t, int first, int upper, int lower)
      : upper_(is_complex_v<T> ? 1 : upper), size_(is_complex_v<T> ? 2 : upper + lower) {
    each([&](int i, int j) {
      d_[i][j] = i <= j + 1 ? t(first + i, first + j) : T{0};
      q_[i][j] = T{static_cast<R>(i == j)};
      peak_ = larger(peak_, abs_max(d_[i][j]));
    });
  }

  /// Returns false if their eigenvalues are too close for a stable swap.
  SHOAL_DEVICE bool swap() {
    const int lower = size_ - upper_;
    const T first_value = d_[0][0];
    const T last_value = d_[size_ - 1][size_ - 1];
    triangularize(lower);
    bool is_stable = true;
    each([&](int i, int j) {
      if (i < lower || j >= lower) return;
      is_stable &= abs_max(d_[i][j]) <= 30 * Limits<R>::epsilon * peak_ + Limits<R>::smallest;
      d_[i][j] = T{0};
    });
    if (lower == 1) d_[0][0] = last_value;
    if (upper_ == 1) d_[lower][lower] = first_value;
    if constexpr (!is_complex_v<T>) {
      for_steps(LaneTeam{}, 0, size_ - 1, [&](int k) {
        if (d_[k + 1][k] != 0) standardize(k);
      });
    }
    return is_stable;
  }

  /// Writes the blocks back, and Q to the same rows of `q`.
  template <class View, class Rotations>
  SHOAL_DEVICE void store(const View& t, const Rotations& q, int first) const {
    each([&](int i, int j) {
      if (i <= j + 1) t(first + i, first + j) = d_[i][j];
      q(first + i, j) = q_[i][j];
    });
  }

 private:
  using R = Real<T>;

  template <class Body>
  SHOAL_DEVICE void each(const Body& body) const {
    for_steps(LaneTeam{}, 0, size_,
              [&](int j) { for_steps(LaneTeam{}, 0, size_, [&](int i) { body(i, j); }); });
  }

  /// (x, y) becomes (c x + s y, conj(c) y - conj(s) x).
  static SHOAL_DEVICE void turn(T c, T s, T& x, T& y) {
    const T turned = c * x + s * y;
    y = conj(c) * y - conj(s) * x;
    x = turned;
  }

  /// The similarity that turns rows k and k + 1 in that way.
  SHOAL_DEVICE void rotate(int k, T c, T s) {
    for_steps(LaneTeam{}, 0, size_, [&](int j) { turn(c, s, d_[k][j], d_[k + 1][j]); });
    for_steps(LaneTeam{}, 0, size_, [&](int i) {
      turn(conj(c), conj(s), d_[i][k], d_[i][k + 1]);
      turn(conj(c), conj(s), q_[i][k], q_[i][k + 1]);
    });
  }

  /// The columns of (X; I), with A X - X B = -C for the window (A, C; 0, B), span B's invariant
  /// subspace. This rotates them into the leading columns.
  SHOAL_DEVICE void triangularize(int lower) {
    const R scale = unit_scale(peak_);
    const auto plus = [&](int i, int j) { return d_[i][j] * scale; };
    const auto minus = [&](int i, int j) { return -plus(i, j); };
    const Span top{0, upper_ - 1};
    const Span bottom{upper_, size_ - 1};
    T basis[most][most] = {};
    solve_block(Block<T>::on_diagonal(plus, top), Block<T>::on_diagonal(minus, bottom),
                Block<T>::of(minus, top, bottom))
        .store([&](int i, int j) -> T& { return basis[i][j - upper_]; }, top, bottom);
    for_steps(LaneTeam{}, 0, lower, [&](int j) { basis[upper_ + j][j] = T{1}; });
    for_steps(LaneTeam{}, 0, lower, [&](int j) {
      for_steps(LaneTeam{}, 0, upper_, [&](int done) {
        const int k = upper_ + j - 1 - done;
        if (basis[k + 1][j] == T{0}) return;
        const R unit = unit_scale(larger(abs_max(basis[k][j]), abs_max(basis[k + 1][j])));
        const T x = basis[k][j] * unit;
        const T y = basis[k + 1][j] * unit;
        const R over_length = rsqrt_of_normal(abs_squared(x) + abs_squared(y));
        const T c = conj(x) * over_length;
        const T s = conj(y) * over_length;
        for_steps(LaneTeam{}, j, lower, [&](int l) { turn(c, s, basis[k][l], basis[k + 1][l]); });
        rotate(k, c, s);
      });
    });
  }

  SHOAL_DEVICE void standardize(int k) {
    R block[] = {d_[k][k], d_[k][k + 1], d_[k + 1][k], d_[k + 1][k + 1]};
    const PlaneRotation<R> rotation = eig::standardize(block[0], block[1], block[2], block[3]);
    rotate(k, rotation.c, rotation.s);
    unrolled<4>([&](int entry) { d_[k + entry / 2][k + entry % 2] = block[entry]; });
  }

  T d_[most][most];
  T q_[most][most];
  R peak_ = 0;
  int upper_;
  int size_;
};

/// Multiplies `size` entries, `line(first)` and on, by the Q in those rows of `q`, or its
/// conjugate.
template <class View, class Line>
SHOAL_DEVICE void turn_line(const View& q, int first, int size, bool conjugate, const Line& line) {
  using T = typename View::Scalar;
  constexpr int most = Window<T>::most;
  T entries[most];
  unrolled<most>([&](int r) { entries[r] = r < size ? line(first + r) : T{0}; });
  for_steps(LaneTeam{}, 0, size, [&](int c) {
    T sum{0};
    unrolled<most>([&](int r) {
      if (r >= size) return;
      const T factor = q(first + r, c);
      sum = multiply_add(entries[r], conjugate ? conj(factor) : factor, sum);
    });
    line(first + c) = sum;
  });
}

/// Reorders T and Z so that the blocks for which `chosen(span)` holds come first, in their order.
/// Gives every lane their number of rows, or -1 if a swap was unstable. The form needs a new
/// `survey` afterwards. `spare` has n rows and four columns. The caller syncs before; it syncs
/// after.
template <concepts::Team Team, class Form, class View, class Chosen>
SHOAL_DEVICE int reorder(const Team& team, const Form& form, const View& spare,
                         const Chosen& chosen) {
  using T = typename Form::Scalar;
  const int n = form.n;
  const auto& t = form.t;
  int count = 0;
  for_lanes(team, 0, form.blocks, [&](int block) {
    const Span at = form.span(block);
    const bool is_chosen = chosen(at);
    form.marks[at.first] = form.marks[at.last] = is_chosen ? 1 : 0;
    if (is_chosen) count += at.last - at.first + 1;
  });
  team.sync();
  count = team_sum(team, count);

  // For each row that starts the lower block of a swap: the two blocks' orders, as digits base 4.
  int* const swaps = form.starts;
  const auto for_swap = [&](int row, const auto& body) {
    const int upper = swaps[row] / 4;
    if (upper != 0) body(row - upper, upper + swaps[row] % 4);
  };
  enum : std::uint8_t { done, swapping, unstable };
  int state = swapping;
  SHOAL_UNROLL(1)
  while (state == swapping) {
    state = done;
    for_lanes(team, 1, n, [&](int row) {
      swaps[row] = 0;
      if (form.marks[row] <= form.marks[row - 1]) return;
      const int upper = row > 1 && !(t(row - 1, row - 2) == T{0}) ? 2 : 1;
      const int lower = row + 1 < n && !(t(row + 1, row) == T{0}) ? 2 : 1;
      Window<T> window(t, row - upper, upper, lower);
      state = larger<int>(state, window.swap() ? swapping : unstable);
      window.store(t, spare, row - upper);
      swaps[row] = 4 * upper + lower;
    });
    team.sync();
    state = team_max(team, state);
    for_lanes(team, 0, state == swapping ? n : 0, [&](int j) {
      for_steps(team, 1, n, [&](int row) {
        for_swap(row, [&](int first, int size) {
          if (j >= first + size)
            turn_line(spare, first, size, true, [&](int i) -> T& { return t(i, j); });
          if (j >= first && j < first + size) form.marks[j] = j - first < swaps[row] % 4 ? 1 : 0;
        });
      });
    });
    team.sync();
    for_lanes(team, 0, state == swapping ? 2 * n : 0, [&](int line) {
      for_steps(team, 1, n, [&](int row) {
        for_swap(row, [&](int first, int size) {
          if (line >= n + first) return;
          turn_line(spare, first, size, false,
                    [&](int j) -> T& { return line < n ? form.z(line, j) : t(line - n, j); });
        });
      });
    });
    team.sync();
  }
  return state == done ? count : -1;
}

}  // namespace shoal::functions
