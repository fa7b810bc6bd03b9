// Householder QR of a panel that is too long for one block. Each block has a segment of the rows,
// and a launch ends one column and takes the sums for the next.
#pragma once

#include "linalg/householder/block_reflectors.hpp"

namespace shoal::qr {

/// Whether a panel of so many rows is faster this way than in narrow strips on chip.
bool is_tall(const blocked::Schedule& schedule, Dtype dtype, int rows);

/// In place. It has no fewer rows than columns, and at most `max_width` of those. It needs less
/// scratch than a product with its reflectors does.
void factor_tall_panel(const blocked::Schedule& schedule, const householder::Reflectors& a,
                       blocked::Scratch scratch);

/// Ends column `next - 1`, if there is one, and begins column `next`, if there is one.
struct ColumnStep {
  static constexpr int max_registers = 64;
  static constexpr int max_width = 32;
  static constexpr int max_lanes = 512;

  blocked::Matrices a;
  blocked::Matrices tau;
  int next;
  int segment_rows;
  /// A column for each segment: its part of each product with the column below the diagonal, which
  /// it scales to a peak near 1, and then that peak. The last column has the diagonal's row.
  blocked::Matrices ended_sums;
  blocked::Matrices begun_sums;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::qr
