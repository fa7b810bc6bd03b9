// A *program* is an algorithm that is made of products and passes over a few matrices, its *slots*:
// see team/workers.hpp. The programs share their tiers, their plan and their kernels' frame.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/eigh_svd/spectral_function.hpp"
#include "platform/team_shape.hpp"

namespace shoal::functions {

/// Where the slots are, and who works on them.
enum class Tier : std::uint8_t {
  registers,  ///< one lane; square matrices of order 2 to 4
  group,      ///< a part of a warp, on chip; up to order 8
  block,      ///< a thread block, on chip
  in_memory,  ///< any number of thread blocks, in the workspace
};

/// What a program needs for a problem of rows x cols.
struct Needs {
  int slots;
  int spare_columns;  ///< after the last slot
  int width;          ///< of a slot's entry, in scalars: 2 for dual numbers
  /// The first so many inputs, and the one output, are of that shape, so that small teams can stage
  /// them on chip. With none there are no small teams.
  int staged;
  /// Whether it has the tier of groups. Those pad a matrix with zeros, and stage their operands in
  /// the last slot.
  bool has_groups;
  bool stages_products = false;  ///< see team/staged_product.hpp
  bool is_only_large = false;    ///< whether it has no other tier than Tier::in_memory
};

inline constexpr int min_register_order = 2;
inline constexpr int max_register_order = 4;

constexpr int slot_bytes_in_registers(const Needs& needs, int n, std::size_t scalar_bytes) {
  return needs.slots * needs.width * n * n * static_cast<int>(scalar_bytes);
}

constexpr bool fits_registers(const Needs& needs, int n, std::size_t scalar_bytes) {
  return needs.staged > 0 && n >= min_register_order && n <= max_register_order &&
         slot_bytes_in_registers(needs, n, scalar_bytes) <= 720;
}

/// The order that a group pads a matrix of order n to, or 0 if there is no such group.
constexpr int group_order_for(const Needs& needs, int n, std::size_t scalar_bytes) {
  if (!needs.has_groups || n < 2 || n > 8 || fits_registers(needs, n, scalar_bytes)) return 0;
  return n <= 4 ? 4 : 8;
}

/// The bytes of a Progress (team/workers.hpp).
inline constexpr std::size_t progress_bytes = 128;

struct Operands {
  Input inputs[4];
  Output outputs[5];
  std::int32_t* info = nullptr;
  bool follows_a_stage = false;  ///< which has written the info
  bool upper = false;            ///< a Hermitian matrix's triangle
  bool conjugate = false;        ///< of the first input
  bool adjoint = false;          ///< of a Hermitian function's derivative
  eigh_svd::SpectralFunction function;
};

struct Job : Operands {
  Tier tier = Tier::block;
  int rows = 0;
  int cols = 0;
  int stride = 0;  ///< of a slot's columns, in entries
  bool tensor_cores = false;
  std::int64_t batch = 0;
  TeamShape shape;

  int parts = 1;          ///< the thread blocks of a matrix in memory
  bool by_parts = false;  ///< whether the grid has a block for each matrix before a second for any
  int tile_rows = 0;
  int tile_cols = 0;
  std::byte* progress = nullptr;  ///< null if there is one part
  std::byte* slots = nullptr;
  std::int64_t slots_stride = 0;  ///< from one matrix's to the next one's, in bytes
};

/// A program is a struct with its `needs`. Its kernels define `run_program` for it.
template <class Program>
struct ProgramJob : Job {};

/// a -> x
struct Exponential {
  static constexpr Needs needs{5, 0, 1, 1, true, true};
};

/// a, e -> the derivative of the exponential
struct ExponentialFrechet {
  static constexpr Needs needs{5, 0, 2, 2, true, true};
};

/// a -> u, p, for a matrix that is not wide.
struct PolarIteration {
  static constexpr Needs needs{4, 0, 1, 0, false, true, true};
};

/// v, w -> V f(w) V^H; with no function, w has the weights themselves.
struct Recomposition {
  static constexpr Needs needs{0, 1, 1, 1, false};
};

/// a -> u, p. The outputs are svd's and then polar's, as in PolarOutputs.
struct PolarFromSvd {
  static constexpr Needs needs{0, 0, 1, 0, false};
};

/// v, e, w -> l; with no function, w is the matrix of divided differences.
struct HermitianFrechet {
  static constexpr Needs needs{3, 1, 1, 2, false};
};

/// w, vh, e, s -> l, for a matrix that is not wide.
struct PolarFrechet {
  static constexpr Needs needs{2, 0, 1, 3, false};
};

}  // namespace shoal::functions
