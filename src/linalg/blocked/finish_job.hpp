// The kernels behind linalg/blocked/finish.hpp.
#pragma once

#include "linalg/blocked/screening_job.hpp"

namespace shoal::blocked {

/// What was computed, and the output of the same shape and dtype that it is for. An output that is
/// `conjugated` gets conjugates. Without an order, the two may be the same.
struct Result {
  Matrices from;
  Matrices to;
};

/// One block.
struct StoreValues {
  static constexpr int max_registers = 64;

  Record record;
  Result values;
  Matrices order;
  std::int32_t* info;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Vectors, with room for what is found of each.
struct Gauged : Result {
  Matrices factors;
  Matrices peak_rows;  ///< int32: the entry that becomes real, or -1
};

/// A warp for each column and its partner.
struct GaugeVectors {
  static constexpr int max_registers = 64;
  static constexpr int cols = 8;

  Gauged leading;
  Gauged partners;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// A block for each square.
struct StoreVectors {
  static constexpr int max_registers = 64;

  Record record;
  Gauged vectors;
  Matrices order;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::blocked
