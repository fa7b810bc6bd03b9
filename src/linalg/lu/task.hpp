// The operands of the kernel for LU, for determinants, and for every solve with triangles.
#pragma once

#include "core/compiler.hpp"
#include "linalg/direct/job.hpp"

namespace shoal::lu {

/// How a triangle of the matrix is used.
enum class Diagonal : std::uint8_t { absent, unit, stored, conjugated };

enum class Swaps : std::uint8_t { none, before, after };

struct Task {
  Input a;
  Input given_pivots;
  Input b;  ///< the identity if there is none

  direct::Part part = direct::Part::all;  ///< of `a`
  bool factors = false;
  bool equilibrates = false;  ///< `a`, before it is factored
  bool conjugates = false;    ///< `a`, once it is loaded
  bool mirrors = false;       ///< the upper triangle is the adjoint of the lower
  Diagonal lower = Diagonal::unit;
  Diagonal upper = Diagonal::stored;
  Swaps swaps = Swaps::none;
  bool from_one = false;  ///< `given_pivots` and `pivots` count so

  Output lu;
  Output pivots;
  Output permutation;
  Output x;
  Output det;  ///< or its sign, if there is a `log_abs`
  Output log_abs;

  static constexpr int tile_width(bool /*is_complex*/) { return 4; }
  static direct::Needs needs(const Problem& problem);
  static Task bind(const Problem& problem, const Buffers& buffers);

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;
};

/// Whether the operation begins with an LU of its own.
bool factors(const Problem& problem);

/// Whether that LU is a means to another result, and so may be a scaled matrix's.
bool equilibrates(const Problem& problem);

}  // namespace shoal::lu
