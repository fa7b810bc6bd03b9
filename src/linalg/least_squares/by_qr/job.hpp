// What the plan of qr_lstsq hands to its kernels.
//
// They factor a tall matrix, whose *lines* are its columns: a, or the transpose of a wide a. A long
// one is cut into segments of rows. Their R factors, stacked, are a shorter problem with the same
// singular values (TSQR; Demmel and others, 2012).
#pragma once

#include <cstdint>

#include "platform/team_shape.hpp"
#include "shoal/types.hpp"

namespace shoal::least_squares {

constexpr int tile_width(bool is_complex) { return is_complex ? 2 : 4; }

enum class Stage : std::uint8_t {
  solve,   ///< a whole problem
  reduce,  ///< writes each segment's R to the stack, with Q^H b if a is tall
  expand,  ///< for a wide a: factors each segment again, and multiplies the stack's x by its Q
};

/// One team's memory, in bytes from the matrix. The right-hand sides are more lines of that.
struct QrLayout {
  int stride = 0;  ///< from line to line, in entries
  int tau = 0;
  int spare = 0;
  int spare_stride = 0;  ///< from one right-hand side's vectors to the next one's, in entries
  int weights = 0;
  int peaks = 0;
  int exponents = 0;
  int bytes = 0;
};

/// In the workspace. Its lines are those of the R factors, and then the right-hand sides.
struct Stack {
  Output lines;
  /// Segment s is stored divided by 2 to the power in row s: column 0 for R, and one for each side.
  Output exponents;
};

struct QrJob {
  Stage stage = Stage::solve;
  bool wide = false;
  int length = 0;  ///< of a whole line
  int lines = 0;
  int segments = 1;
  int sides = 0;
  int part_sides = 0;  ///< the right-hand sides of one team
  int parts = 1;       ///< the teams of one segment, each of which factors it
  bool warp_panel = true;
  bool refines = false;  ///< where a matrix is ill-conditioned
  bool refines_always = false;
  double rtol = 0;
  QrLayout layout;
  std::int64_t batch = 0;
  TeamShape shape;

  // For these three, `row_stride` leads from one line to the next.
  Input a;
  Input b;
  Output x;
  Output rank;
  std::int32_t* info = nullptr;
  Output given_exponents;  ///< if `a` is a stack
  /// If Stage::solve has one, it leaves a matrix in doubt there for a later svd, and puts NaN in
  /// the corner of any other.
  Stack stack;
};

/// Copies that svd's results to the outputs, for the matrices that were in doubt.
struct AdoptionJob {
  QrJob solved;
  Output x;
  Output rank;
  Output info;
};

}  // namespace shoal::least_squares
