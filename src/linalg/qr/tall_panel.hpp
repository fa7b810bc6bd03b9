// Householder QR of a panel that is too tall for one thread block. Each block has a segment of the
// rows. A launch applies one reflector, and computes the partial dot products for the next.
#pragma once

#include "linalg/householder/block_reflectors.hpp"

namespace shoal::qr {

/// Whether a panel of so many rows is faster this way than in narrow strips on chip.
bool is_tall(const blocked::Schedule& schedule, Dtype dtype, int rows);

/// Factors `a.packed` in place as geqrf does. It has no fewer rows than columns, and at most
/// `ColumnStep::max_width` of those. `householder::reflectors_scratch` is enough scratch.
void factor_tall_panel(const blocked::Schedule& schedule, const householder::Reflectors& a,
                       blocked::Scratch scratch);

/// Makes and applies reflector `next - 1`, if there is one, and sums for column `next`, if there is
/// one.
struct ColumnStep {
  static constexpr int max_registers = 64;
  static constexpr int max_width = 32;
  static constexpr int max_lanes = 512;

  blocked::Matrices a;
  blocked::Matrices tau;
  int next;
  int segment_rows;
  /// The sums for columns `next - 1` and `next`. Each segment has a column: its partial dot
  /// products with that column below the diagonal, scaled to a largest entry near 1, and then that
  /// entry's size before scaling. The last column holds the diagonal's row.
  blocked::Matrices ended_sums;
  blocked::Matrices begun_sums;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::qr
