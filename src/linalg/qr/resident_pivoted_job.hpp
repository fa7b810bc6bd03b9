// QR with column pivoting in one cooperative launch, with the matrix resident in the shared memory
// of several blocks.
#pragma once

#include "linalg/qr/blocked_pivoted_jobs.hpp"

namespace shoal::qr {

struct ResidentPivoting {
  static constexpr int max_parts = 128;

  blocked::Matrices a;
  blocked::Matrices tau;
  blocked::Matrices order;
  blocked::Matrices pinned;
  /// Zero at first. For each step, cells of 16 bytes: each block's offer, the reflector, and tau.
  blocked::Matrices mail = {};
  std::int64_t batch = 0;
  int parts = 1;    ///< blocks for a matrix
  int at_once = 1;  ///< matrices
  int cells = 0;    ///< of a column
  TeamShape shape = {};

  [[nodiscard]] SHOAL_INLINE int slots() const { return (a.cols - 1) / parts + 1; }

  /// The block's columns and the pivot column, each with two cells of facts, and tau.
  [[nodiscard]] std::size_t on_chip_bytes() const {
    return std::size_t{16} * ((1 + slots()) * (cells + 2) + 1);
  }
};

}  // namespace shoal::qr
