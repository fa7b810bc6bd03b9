// The steps that the reductions and the pivoted QR share.
//
// Within a panel the matrix is left as it was, and stands for a - L R^H. Each reflector adds a
// column to both factors. It takes two launches: a *pass* makes it from a line x of the matrix and
// multiplies by it, and a *completion* adds up the pass's parts and works out the next x.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/reduction/jobs.hpp"

namespace shoal::reduction {

enum class Form : std::uint8_t { triangular, bidiagonal, tridiagonal, hessenberg };

/// Where a reflector is applied. Its line is a column for the left, and a row for the right.
enum class Side : std::uint8_t { left, right };

class Panel {
 public:
  Panel(blocked::Scratch& scratch, const blocked::Tuning& tuning, Form form, const Matrices& a);

  /// The steps that it has room for.
  [[nodiscard]] int width() const { return width_; }

  /// The columns that the factors have so far.
  [[nodiscard]] Matrices factor(Side side) const { return half(side).factor.col_range(0, pairs_); }

  /// The column that the last completion worked out, from its head on.
  [[nodiscard]] const Matrices& x() const { return x_; }

  /// The completion that only brings a column up to date, for a reflector with this head.
  Completion start(const blocked::Schedule& schedule, int column, int first_row, int head);

  /// Launches the pass for a reflector on one side, and returns its completion.
  Completion reflect(const blocked::Schedule& schedule, Side side, int line, const Matrices& tau);

  /// The same on both sides of a square matrix. The rows before `first_row` are left alone.
  Completion reflect_both(const blocked::Schedule& schedule, int column, int first_row,
                          const Matrices& tau);

  /// Takes L R^H from the matrix from (row, col) on, and empties the factors.
  void update(const blocked::Schedule& schedule, int row, int col);

 private:
  /// What goes along the rows of the matrix, or along its columns.
  struct Half {
    Matrices a;      ///< the matrix, or its adjoint
    Matrices terms;  ///< room for the parts of a product, and then the factor
    Matrices factor;
    Matrices dots;  ///< the parts of the factor's adjoint times v

    /// The last so many columns before the factor.
    [[nodiscard]] Matrices parts(int count) const {
      return terms.col_range(terms.cols - factor.cols - count, count);
    }
  };

  [[nodiscard]] const Half& half(Side side) const { return halves_[static_cast<int>(side)]; }
  Pass begin_pass(const blocked::Schedule& schedule, const Sheet& sheet, const Half& own, int line,
                  int head, const Matrices& tau);
  [[nodiscard]] Sheet factor_sheet(const Pass& pass, const Half& own) const;
  [[nodiscard]] Product product_of(const Half& own, int parts, const Sheet& weights,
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

/// For a matrix whose shorter side is `steps`.
int panel_width(const blocked::Tuning& tuning, std::int64_t steps);

/// What a panel needs for each matrix.
std::size_t panel_scratch(const blocked::Tuning& tuning, Form form, Dtype dtype, std::int64_t rows,
                          std::int64_t cols);

/// For a completion, or a job that builds on one.
blocked::Blocks blocks_of(const Completion& job);

}  // namespace shoal::reduction
