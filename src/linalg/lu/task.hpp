// The operands of the kernel for LU, for determinants, and for every solve with triangles.
#pragma once

#include "core/compiler.hpp"
#include "linalg/direct/job.hpp"

namespace shoal::lu {

/// How a triangle is solved with: not at all, or with a unit, the stored or the conjugated
/// diagonal.
enum class Diagonal : std::uint8_t { absent, unit, stored, conjugated };

/// When the row swaps are applied to the right-hand sides, relative to the substitutions.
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
  bool from_one = false;  ///< `given_pivots` and `pivots` are 1-based

  Output lu;
  Output pivots;
  Output permutation;
  Output x;
  Output det;  ///< or its sign, if there is a `log_abs`
  Output log_abs;

  static constexpr int tile_width(bool /*is_complex*/) { return 4; }
  static constexpr RegisterTiles register_tiles(std::size_t entry_bytes, bool is_complex) {
    const auto by_rows = [](int rows, int cols, int registers) {
      return RegisterTile{.rows = rows, .cols = cols, .registers = registers, .whole_rows = true};
    };
    if (entry_bytes == 16) return {{by_rows(1, 16, 128)}};
    if (entry_bytes == 4)
      return {{by_rows(2, 16, 80), by_rows(1, 32, 64), {4, 16}, by_rows(3, 24, 128)}};
    if (is_complex) return {{by_rows(2, 16, 128), {}, {4, 16, 232}}};
    return {{by_rows(2, 16, 128),
             by_rows(1, 32, 128),
             {4, 16, 232},
             by_rows(3, 12, 128),
             {2, 16},
             by_rows(3, 24, 200)}};
  }
  static direct::Needs needs(const Problem& problem);
  static Task bind(const Problem& problem, const Buffers& buffers);

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;
};

/// Whether the operation begins with an LU of its own.
bool factors(const Problem& problem);

/// Whether that LU only serves another result, so that the matrix may be equilibrated first.
bool equilibrates(const Problem& problem);

}  // namespace shoal::lu
