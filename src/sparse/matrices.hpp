// A batch of sparse matrices, as plain host data.
#pragma once

#include <cstdint>

#include "core/narrow.hpp"
#include "platform/team_shape.hpp"

namespace shoal::sparse {

enum class Form : std::uint8_t {
  by_rows,      ///< CSR: `row` has the row pointers
  by_columns,   ///< CSC: `col` has the column pointers
  coordinates,  ///< COO: both have an index for each entry
};

struct Matrices {
  Form form = Form::by_rows;
  Dtype dtype = Dtype::float64;
  NarrowFormat format{};
  bool wide = false;  ///< indices have 64 bits
  std::int64_t batch = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;

  Input data = {};
  Input row = {};
  Input col = {};
};

/// The arrays of a batch that is being made.
struct Arrays {
  Output data;
  Output row;
  Output col;
};

/// The dense operand of a product, and its result.
struct Operands {
  int sides = 0;
  Input x = {};
  Output y = {};
};

/// Lets a kernel run for some matrices only, by what an earlier one has found.
struct Condition {
  Input unsorted = {};  ///< an int for each matrix. Null: run for all
  bool wanted = false;

  [[nodiscard]] SHOAL_DEVICE bool holds(std::int64_t item) const {
    const auto* flags = static_cast<const int*>(unsorted.data);
    return flags == nullptr || (flags[item * unsorted.batch_stride] != 0) == wanted;
  }
};

/// The block size of the kernels that sort a whole matrix in shared memory.
inline constexpr int small_block_lanes = 256;

}  // namespace shoal::sparse
