// The panel factorization that the reductions and the pivoted QR share (latrd, labrd, lahr2,
// laqps).
//
// Within a panel the update is deferred: the current matrix is a - L R^H, and each reflector adds
// columns to the factors L and R. A reflector takes two launches. A *pass* makes it from a row or
// column x and multiplies the matrix by it. A *completion* adds up the pass's partial sums and
// computes the next x. The *head* is the index of the reflector's leading 1.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/reduction/form.hpp"
#include "linalg/reduction/jobs.hpp"

namespace shoal::reduction {

/// Where a reflector is applied. Its line is a column for the left, and a row for the right.
enum class Side : std::uint8_t { left, right };

class Panel {
 public:
  /// Takes `panel_scratch` from `scratch`. `a` has contiguous columns aligned to 16 bytes.
  Panel(blocked::Scratch& scratch, const blocked::Tuning& tuning, Form form, const Matrices& a);

  /// The most steps between two calls of `update`.
  [[nodiscard]] int width() const { return width_; }

  /// The columns so far of L (left) or R (right).
  [[nodiscard]] Matrices factor(Side side) const { return half(side).factor.col_range(0, pairs_); }

  /// The column that the last completion worked out, from its head on.
  [[nodiscard]] const Matrices& x() const { return x_; }

  /// Returns, not yet launched, a completion that only brings a column up to date, for a reflector
  /// with this head.
  Completion start(const blocked::Schedule& schedule, int column, int first_row, int head);

  /// Launches the pass for a reflector on one side, and returns its completion for the caller to
  /// launch.
  Completion reflect(const blocked::Schedule& schedule, Side side, int line, const Matrices& tau);

  /// The same on both sides of a square matrix. The rows before `first_row` are left alone.
  Completion reflect_both(const blocked::Schedule& schedule, int column, int first_row,
                          const Matrices& tau);

  /// The trailing update: subtracts L R^H from the matrix from (row, col) on, and empties the
  /// factors.
  void update(const blocked::Schedule& schedule, int row, int col);

 private:
  /// The arrays of one side: indexed by the matrix's rows for the left, by its columns for the
  /// right.
  struct Half {
    Matrices a;      ///< the matrix, or its adjoint
    Matrices terms;  ///< room for the partial sums of a product, and then the factor
    Matrices factor;
    Matrices dots;  ///< the partial sums of factor^H v

    /// The last so many columns before the factor.
    [[nodiscard]] Matrices parts(int count) const {
      return terms.col_range(terms.cols - factor.cols - count, count);
    }
  };

  [[nodiscard]] const Half& half(Side side) const { return halves_[static_cast<int>(side)]; }
  Pass begin_pass(const blocked::Schedule& schedule, const Submatrix& submatrix, const Half& own,
                  int line, int head, const Matrices& tau);
  [[nodiscard]] Submatrix factor_submatrix(const Pass& pass, const Half& own) const;
  [[nodiscard]] PartialProduct product_of(const Half& own, int parts, const Submatrix& weights,
                                          int first_row) const;
  void aim(const blocked::Schedule& schedule, Completion& job, Side side, int line, int head);

  Form form_;
  int width_;
  Half halves_[2];
  Matrices x_;
  Matrices all_squares_;
  Matrices squares_;  ///< those that the last completion wrote
  Matrices overlaps_;
  int pairs_ = 0;
  bool upwards_ = false;
};

/// The panel width for a matrix whose shorter side is `steps`.
int panel_width(const blocked::Tuning& tuning, std::int64_t steps);

/// The scratch bytes per matrix of a `Panel`.
std::size_t panel_scratch(const blocked::Tuning& tuning, Form form, Dtype dtype, std::int64_t rows,
                          std::int64_t cols);

/// The thread blocks of a completion, or of a job that builds on one.
blocked::Blocks blocks_of(const Completion& job);

}  // namespace shoal::reduction
