// The kernels behind linalg/qr/blocked_pivoted.hpp.
#pragma once

#include "linalg/reduction/panel_job.hpp"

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
  /// This step's pivot, and the last step before which a column was updated ahead of its panel.
  blocked::Matrices changes;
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

/// The phases of a panel on several blocks, for linalg/reduction/panel.hpp. Each column has three:
/// the choice of its pivot, a pass, and a completion that also downdates the norms.
struct PivotedPhases : Pivoting {
  static int count(const reduction::PanelJob& job) { return 3 * job.reflectors; }
};

}  // namespace shoal::qr
