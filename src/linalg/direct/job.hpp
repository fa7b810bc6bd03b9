// What every kernel of Cholesky, LU, QR and their solves is told.
//
// A matrix is kept as *lines*, which are rows for Cholesky and LU, and columns for QR and for
// right-hand sides. Operands are handed over with `row_stride` from one line to the next.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/direct/storage.hpp"
#include "platform/team_shape.hpp"
#include "shoal/types.hpp"

namespace shoal {
struct Buffers;
struct Problem;
}  // namespace shoal

namespace shoal::direct {

/// The orders of Storage::fixed.
inline constexpr int min_fixed_order = 2;
inline constexpr int max_fixed_order = 4;

/// The part of each line that counts. Its value is the sign of `position - line` outside it.
enum class Part : std::int8_t { from_diagonal = -1, all = 0, to_diagonal = 1 };

/// What an operation keeps for one matrix.
struct Needs {
  std::int64_t lines = 0;
  std::int64_t length = 0;
  std::int64_t sides = 0;  ///< right-hand sides, each as long as a line
  std::size_t scalar_bytes = 0;
  std::int64_t indices = 0;
  int tile_width = 1;
};

/// Byte offsets from the matrix, which comes first: on chip, or for a spilled one in the workspace.
struct Layout {
  int stride = 0;  ///< from line to line, in entries
  std::int64_t scalars = 0;
  std::int64_t indices = 0;
  std::int64_t chunk = 0;
  std::int64_t bytes = 0;
};

struct Job {
  Storage storage = Storage::tiles;
  int lines = 0;
  int length = 0;
  int sides = 0;
  int chunk_lines = 0;  ///< right-hand sides at a time
  int parts = 1;
  int part_lines = 0;
  bool warp_panel = true;
  bool has_headroom = false;  ///< a blocked route has seen to that for its whole matrix
  Layout layout;

  /// Of a spilled matrix, the first lines. The chunk and then the other lines are on chip.
  int far_lines = 0;
  bool far_chunk = false;

  std::int32_t* info = nullptr;
  std::byte* workspace = nullptr;
};

/// A job with a task's operands. There is an item for each part of each matrix.
template <class Task>
struct TaskJob {
  Job job;
  Task task;
  std::int64_t items;
  TeamShape shape;
};

}  // namespace shoal::direct
