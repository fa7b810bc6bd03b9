// What the plans of eigh and svd hand to their kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/compiler.hpp"
#include "linalg/eigh_svd/spectral_function.hpp"
#include "shoal/types.hpp"
#include "team/register_tile.hpp"

namespace shoal {

/// How eigh and svd diagonalize.
enum class Method : std::uint8_t {
  jacobi,                  ///< one lane, in registers; square matrices of order 2 to 4
  iteration,               ///< a part of a warp reduces on chip, then takes QR steps
  divide_on_chip,          ///< a thread block reduces, then divides and conquers
  divide_in_memory,        ///< the same, with what does not fit on chip in the workspace
  divide_in_registers,     ///< as on chip, but a square matrix is reduced in registers
  iteration_in_registers,  ///< the same for `iteration`
};

constexpr bool shares_a_warp(Method method) {
  return method == Method::jacobi || method == Method::iteration ||
         method == Method::iteration_in_registers;
}

}  // namespace shoal

namespace shoal::eigh_svd {

/// The orders that have a kernel in registers.
inline constexpr int min_jacobi_order = 2;
inline constexpr int max_jacobi_order = 4;

/// The tiles in which a matrix is reduced. Method::iteration_in_registers has only the first.
constexpr RegisterTiles register_tiles(std::size_t entry_bytes) {
  if (entry_bytes == 16) return {{{4, 4}, {3, 6}}};
  if (entry_bytes == 8) return {{{4, 8}, {6, 6}}};
  return {{{8, 8}, {6, 12}}};
}

/// Byte offsets of one matrix's arrays from the matrix itself, which comes first.
struct Layout {
  int stride = 0;          ///< of the matrix's columns, in entries
  int right_stride = 0;    ///< the same for V
  std::int64_t right = 0;  ///< V, where svd has both factors at once
  std::int64_t vector = 0;
  std::int64_t tau = 0;
  std::int64_t merges = 0;
  std::int64_t strip = 0;
  std::int64_t bytes = 0;
  bool on_chip = true;      ///< else all this is in the workspace
  int spilled_columns = 0;  ///< the matrix's first, in the workspace
  /// A small team's arrays that are read an entry at a time. They lie apart from those read in
  /// packets, since the two kinds need different strides between teams to avoid bank conflicts.
  int scalar_bytes = 0;
};

/// svd sees a wide matrix transposed, so that there are never fewer rows than columns.
struct Job {
  Method method = Method::iteration;
  int rows = 0;
  int cols = 0;
  int left_cols = 0;  ///< as many as `rows` for a full factor
  bool vectors = false;
  /// `a` is the transpose of the caller's: eigh then conjugates it, and svd swaps the factors.
  bool transposed = false;
  int step_limit = 0;
  Layout layout;
  int tile = 0;  ///< of a reduction in registers: its index, and its grid's lanes along a row
  int col_lanes = 0;

  Input a;
  Output values;
  Output left;   ///< eigenvectors, or U
  Output right;  ///< the transpose of V^H
  std::int32_t* info = nullptr;

  std::byte* workspace = nullptr;
  std::int64_t workspace_stride = 0;

  /// What the same launch makes of the factors. Then the outputs above may have no data, except
  /// that svd's divide and conquer works in them.
  SpectralFunction function;
  bool tensor_cores = false;
  Output result;     ///< the function's value, or polar's unitary factor
  Output hermitian;  ///< polar's other factor
};

}  // namespace shoal::eigh_svd
