// What the plan hands to the kernels that work from a Schur form: sqrtm, logm, the equations and
// sorted_schur.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/eig/job.hpp"
#include "platform/team_shape.hpp"

namespace shoal::functions {

/// Byte offsets of one matrix's arrays. All matrices are column-major, with no padding. Only
/// Sylvester's equation has a second side: that of b.
struct SchurArrays {
  std::int64_t form[2] = {};     ///< T
  std::int64_t vectors[2] = {};  ///< Z
  std::int64_t starts[2] = {};
  std::int64_t marks[2] = {};
  std::int64_t solution = 0;  ///< rows x cols
  std::int64_t spare = 0;     ///< the same, but at least `min_spare_cols` wide
  std::int64_t bytes = 0;
};

inline constexpr int min_spare_cols = 4;

/// Up to this order one lane finds the Schur form in its registers.
inline constexpr int schur_register_order = 4;

struct SchurJob {
  Operation operation = Operation::sqrtm;
  Options options;
  int rows = 0;
  int cols = 0;
  std::int64_t batch = 0;
  TeamShape shape;
  SchurArrays arrays;

  Input inputs[3];
  Output outputs[3];
  std::int32_t* info = nullptr;
  std::byte* workspace = nullptr;

  [[nodiscard]] SHOAL_INLINE int sides() const {
    return operation == Operation::solve_sylvester ? 2 : 1;
  }
  [[nodiscard]] SHOAL_INLINE int order(int side) const { return side == 0 ? rows : cols; }
};

/// One launch finds the forms on chip. The last T and the solution stay there, in the places that
/// eig's layout has for H and Z.
struct FusedSchurJob : SchurJob {
  eig::Layout layout;
  eig::Sweeps sweeps{};
  int arrays_on_chip = -1;  ///< their offset, or negative if they are in the workspace
};

/// The forms are in the workspace already.
struct StagedSchurJob : SchurJob {
  bool tensor_cores = false;
  const std::int32_t* form_info[2] = {};
};

/// Solves T X - X T = C, or its adjoint T^H X - X T^H = C, for the blocks below T's diagonal
/// blocks. The rest of X is zero, as is each block for whose first entry `keep` is zero.
struct CommutatorJob {
  int n;
  bool adjoint;
  Input t;
  Input c;
  Input keep;
  Output x;
};

}  // namespace shoal::functions
