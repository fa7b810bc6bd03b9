// The kernels behind linalg/blocked/moves.hpp.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::blocked {

/// What a copy reads. It writes zeros in place of the rest.
enum class Keep : std::uint8_t {
  all,
  lower,
  upper,
  hermitian,   ///< the lower triangle, but only the real part of the diagonal
  unit_lower,  ///< with ones on the diagonal
  nothing,     ///< the same
};

/// An entry of the copy of `source`.
template <class T, class Reader>
SHOAL_DEVICE T kept_entry(const Reader& source, Keep keep, int i, int j) {
  const bool reads_lower = keep != Keep::upper && keep != Keep::nothing;
  const bool reads_upper = keep == Keep::all || keep == Keep::upper;
  const bool reads_diagonal = keep != Keep::unit_lower && keep != Keep::nothing;
  const bool reads = i == j ? reads_diagonal : (i > j && reads_lower) || (i < j && reads_upper);
  const T entry = reads ? source(i, j) : T{static_cast<Real<T>>(i == j)};
  return i == j && keep == Keep::hermitian ? T{real(entry)} : entry;
}

/// A block for each square.
struct Copy {
  static constexpr int max_registers = 64;
  static constexpr int side = 32;
  static constexpr int lanes = 128;

  Matrices from;
  Matrices to;
  Keep keep = Keep::all;
  /// If there are any, a second copy has each column times its weight.
  Matrices weights = {};
  Matrices weighted = {};

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// A block for each strip of columns. It works out where a group of swaps takes the rows, and
/// then moves each once.
struct RowSwaps {
  static constexpr int max_registers = 64;
  static constexpr int group = 64;
  static constexpr int strip_bytes = 128;

  Matrices a;
  Matrices pivots;
  bool undo = false;
  /// For a panel of LU: its own columns, whose rows are swapped already.
  int skip_from = 0;
  int skipped = 0;
  /// If there is one, it gets the pivots plus `skip_from`.
  Matrices record = {};
  bool from_one = false;  ///< of the pivots

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::blocked
