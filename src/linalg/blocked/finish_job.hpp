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

/// One thread block for each matrix.
struct StoreValues {
  static constexpr int max_registers = 64;

  Record record;
  Result values;
  Matrices order;
  std::int32_t* info;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Vectors, with room for the factor that normalizes each.
struct VectorScales : Result {
  Matrices factors;
  Matrices peak_rows;  ///< int32: the entry that becomes real, or -1
};

/// Finds those factors, with a warp for each column and its partner.
struct FindVectorScales {
  static constexpr int max_registers = 64;
  static constexpr int cols = 8;

  VectorScales leading;
  VectorScales partners;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// A thread block for each square: see linalg/blocked/squares.hpp.
struct StoreVectors {
  static constexpr int max_registers = 64;

  Record record;
  VectorScales vectors;
  Matrices order;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::blocked
