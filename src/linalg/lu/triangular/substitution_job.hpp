// Forward substitution (trsv) with a lower triangle of any order, with a thread block for each
// right-hand side. Only x stays on chip: the triangle is read once, a band of rows at a time.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::triangular {

using blocked::Matrices;

/// Safe scaling of the right-hand sides within one solve, or two in a row, with no launch of its
/// own.
struct SideScaling {
  Matrices b;             ///< for the first solve, which starts x as this times a power of two
  Matrices shifts;        ///< int32: those exponents
  bool restores = false;  ///< this is the last solve, which undoes the scaling
};

struct Substitution {
  static constexpr int band = 32;
  static constexpr int loaders = 256;  ///< the lanes that multiply while the first warp solves

  Matrices a;
  bool unit_diagonal;
  Matrices x;  ///< starts as b

  /// Two triangular diagonal blocks, a band x band square of partial sums, and x.
  static std::size_t on_chip_bytes(Dtype dtype, int n) {
    return size_of(dtype) * (2 * band * (band + 1) + n);
  }
};

/// A thread block that is `Alone` on its multiprocessor has the registers for more loads in flight.
template <bool Alone>
struct SubstitutionJob : Substitution {
  static constexpr int max_registers = Alone ? 168 : 72;

  SideScaling scaling;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// For a GPU that would otherwise idle: a thread block for each band, which passes its part of x to
/// the later ones through device memory.
struct RelayJob : Substitution {
  static constexpr int max_registers = 72;

  Matrices tickets;  ///< an int64 counter for each right-hand side; must start as zeros
  Matrices mail;     ///< carries x between thread blocks; must start as zeros

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::triangular
