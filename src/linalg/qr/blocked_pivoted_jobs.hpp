// The kernels behind linalg/qr/blocked_pivoted.hpp.
#pragma once

#include "linalg/reduction/jobs.hpp"

namespace shoal::qr {

/// What the search for pivots keeps from step to step.
struct Pivoting {
  static constexpr int max_registers = 80;
  static constexpr int lanes = 256;

  blocked::Matrices a;
  blocked::Matrices order;
  blocked::Matrices norms;   ///< of each column of the trailing matrix
  blocked::Matrices kept;    ///< each squared norm over its value when last computed afresh
  blocked::Matrices pinned;  ///< the number of pinned columns
  blocked::Matrices pivot;   ///< of this step
};

/// Initializes `order`, and moves the pinned columns to the front. A thread block takes `lanes`
/// rows, and `order` counts as one more row.
struct PinColumns : Pivoting {
  blocked::Matrices flags;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Computes the norms, with a thread block for each column.
struct MeasureColumns : Pivoting {
  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Factors a whole panel (laqps), on one thread block for each matrix.
struct PivotedPanel : Pivoting {
  static constexpr int max_registers = 128;
  static constexpr int lanes = max_block_size;

  blocked::Matrices tau;
  blocked::Matrices right;  ///< gets F of the trailing update a -= V F^H
  int first = 0;

  static std::size_t on_chip_bytes(const blocked::Matrices& a, std::size_t steps) {
    const std::size_t per_column = 2 * size_of(real_dtype(a.dtype)) + sizeof(int);
    return (a.rows + (steps + 2) * a.cols) * size_of(a.dtype) + per_column * a.cols;
  }

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Swaps the column of largest norm into the completion's line, and applies the panel's updates to
/// it. This job and the next alternate with the passes of linalg/reduction/panel.hpp.
struct ChoosePivot : Pivoting {
  reduction::Completion completion;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Completes a row of R, and downdates the column norms by it.
struct DowndateNorms : Pivoting {
  reduction::Completion completion;
  /// The panel's factors, with this step's columns.
  blocked::Matrices left;
  blocked::Matrices right;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::qr
