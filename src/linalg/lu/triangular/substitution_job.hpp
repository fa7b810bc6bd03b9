// A solve with a lower triangle of any order and few right-hand sides (trsv), a block for each.
// Only x is kept on chip: the triangle passes through once, a band of rows at a time.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::triangular {

using blocked::Matrices;

/// Keeps the sums of one solve, or of two in a row, in range, with no launch of its own.
struct SideScaling {
  Matrices b;       ///< for the first solve, which starts x as this times a power of two
  Matrices shifts;  ///< int32: those exponents
  bool restores = false;
};

struct Substitution {
  static constexpr int band = 32;
  static constexpr int loaders = 256;  ///< the lanes after a first warp, which solves

  Matrices a;
  bool unit_diagonal;
  Matrices x;  ///< starts as b

  /// Two triangles from the diagonal, a square of sums, and x.
  static std::size_t on_chip_bytes(Dtype dtype, int n) {
    return size_of(dtype) * (2 * band * (band + 1) + n);
  }
};

/// A block that is `Alone` on its processor has the registers to load a whole band at once.
template <bool Alone>
struct SubstitutionJob : Substitution {
  static constexpr int max_registers = Alone ? 168 : 72;

  SideScaling scaling;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// For a GPU that would otherwise idle: a block for each band, which hands its x on to the later
/// ones.
struct RelayJob : Substitution {
  static constexpr int max_registers = 72;

  Matrices tickets;  ///< an int64 for each right-hand side. These two are zero at first
  Matrices mail;     ///< like x

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::triangular
