// Gaussian elimination with partial pivoting (gtsv) of a tile, by one lane.
#pragma once

#include "linalg/tridiagonal_solve/tile.hpp"
#include "team/divisor.hpp"

namespace shoal::tridiagonal_solve {

template <class T>
SHOAL_DEVICE T quotient(T x, T pivot) {
  if constexpr (is_complex_v<T>) {
    return Divisor<T>(pivot).multiplier(x);
  } else {
    return x / pivot;
  }
}

/// One system's elimination, which may go through several tiles.
template <class T>
class Elimination {
 public:
  SHOAL_DEVICE explicit Elimination(bool perturb) : perturb_(perturb) {}

  [[nodiscard]] SHOAL_DEVICE int info() const { return perturb_ ? info_ok : first_zero_; }

  /// The value for the unknown past the last: zero, or after a zero pivot NaN, which spreads to
  /// all.
  [[nodiscard]] SHOAL_DEVICE T beyond() const { return info() == 0 ? T{0} : not_a_number<T>(); }

  /// Leaves U's diagonal in `diagonal` and its two superdiagonals in `upper` and `lower`, and
  /// updates the right-hand sides. The last row is not final, unless it `ends` the system.
  SHOAL_DEVICE void eliminate(const Tile<T>& tile, bool ends) {
    const int last = tile.rows - 1;
    T diagonal = tile.diagonal(0);
    T upper = tile.upper(0);
    SHOAL_UNROLL(1)
    for (int i = 0; i < last; ++i) {
      T kept[] = {diagonal, upper, T{0}};
      T other[] = {tile.lower(i + 1), tile.diagonal(i + 1), tile.upper(i + 1)};
      const bool stays = abs1(kept[0]) >= abs1(other[0]);
      if (!stays) unrolled<3>([&](int k) { swap_values(kept[k], other[k]); });
      const T factor = other[0] == T{0} ? T{0} : -quotient(other[0], kept[0]);
      diagonal = multiply_add(factor, kept[1], other[1]);
      upper = multiply_add(factor, kept[2], other[2]);
      keep(tile, i, kept, true);
      for_steps(LaneTeam{}, 0, tile.sides, [&](int c) {
        T* side = tile.side(c) + i;
        const T first = side[stays ? 0 : 1];
        side[1] = multiply_add(factor, first, side[stays ? 1 : 0]);
        side[0] = first;
      });
    }
    const T rest[] = {diagonal, upper, T{0}};
    keep(tile, last, rest, ends);
  }

  /// Back substitution in place on the first `rows` of right-hand side c, given the two unknowns
  /// that follow them.
  SHOAL_DEVICE void substitute(const Tile<T>& tile, int rows, int c, T next, T after) const {
    using R = Real<T>;
    const R perturbation = peak_ == 0 ? Limits<R>::underflow_floor
                                      : larger(peak_ * Limits<R>::epsilon, +Limits<R>::smallest);
    T* side = tile.side(c);
    SHOAL_UNROLL(1)
    for (int i = rows - 1; i >= 0; --i) {
      const T rest =
          multiply_add(-tile.upper(i), next, multiply_add(-tile.lower(i), after, side[i]));
      const T pivot = tile.diagonal(i);
      after = next;
      next = quotient(rest, pivot);
      if (perturb_ && !is_finite(next) && abs_max(pivot) < perturbation) {
        next = rest * (1 / std::copysign(perturbation, real(pivot)));
      }
      side[i] = next;
    }
  }

 private:
  SHOAL_DEVICE void keep(const Tile<T>& tile, int i, const T (&row)[3], bool is_final) {
    tile.diagonal(i) = row[0];
    tile.upper(i) = row[1];
    tile.lower(i) = row[2];
    if (!is_final) return;
    if (first_zero_ == 0 && row[0] == T{0}) first_zero_ = tile.first + i + 1;
    peak_ = larger(larger(peak_, abs_max(row[0])), larger(abs_max(row[1]), abs_max(row[2])));
  }

  bool perturb_;
  int first_zero_ = 0;
  Real<T> peak_ = 0;  ///< of U
};

}  // namespace shoal::tridiagonal_solve
