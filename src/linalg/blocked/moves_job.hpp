// The kernels behind linalg/blocked/moves.hpp.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::blocked {

/// The part of its source that a copy reads. It writes zeros elsewhere.
enum class Keep : std::uint8_t {
  all,
  lower,
  upper,
  hermitian,   ///< the lower triangle, but only the real part of the diagonal
  unit_lower,  ///< the strict lower triangle, with ones on the diagonal
  nothing,     ///< only ones on the diagonal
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

/// A thread block for each square: see linalg/blocked/squares.hpp.
struct Copy {
  static constexpr int max_registers = 64;
  static constexpr int side = 32;
  static constexpr int lanes = 128;

  Matrices from;
  Matrices to;
  Keep keep = Keep::all;
  /// Optional: `weighted` gets a second copy, with column j times `weights[j]`.
  Matrices weights = {};
  Matrices weighted = {};

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// A thread block for each strip of columns. It composes a group of swaps into a permutation, and
/// then moves each row once.
struct RowSwaps {
  static constexpr int max_registers = 64;
  static constexpr int group = 64;
  static constexpr int strip_bytes = 128;

  Matrices a;
  Matrices pivots;
  bool undo = false;
  /// Columns to skip: those of an LU panel, whose rows are swapped already.
  int skip_from = 0;
  int skipped = 0;
  /// Optional: gets the pivots plus `skip_from`, which makes a panel's pivots the whole matrix's.
  Matrices record = {};
  bool from_one = false;  ///< the pivots are 1-based

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::blocked
