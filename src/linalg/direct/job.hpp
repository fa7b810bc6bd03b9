// The arguments common to the on-chip kernels of Cholesky, LU, QR and their solves.
//
// A matrix is stored as *lines*: rows for Cholesky and LU, columns for QR and for right-hand sides.
// Operands are passed so that `row_stride` leads from one line to the next.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/direct/storage.hpp"
#include "platform/team_shape.hpp"
#include "shoal/types.hpp"
#include "team/register_tile.hpp"

namespace shoal {
struct Buffers;
struct Problem;
}  // namespace shoal

namespace shoal::direct {

/// The orders of Storage::fixed.
inline constexpr int min_fixed_order = 2;
inline constexpr int max_fixed_order = 4;

/// Which entries of each line are used. The value is the sign of `position - line` for the others.
enum class Part : std::int8_t { from_diagonal = -1, all = 0, to_diagonal = 1 };

/// The sizes of the arrays that an operation needs for one matrix.
struct Needs {
  std::int64_t lines = 0;
  std::int64_t length = 0;
  std::int64_t sides = 0;  ///< right-hand sides, each as long as a line
  std::size_t scalar_bytes = 0;
  std::int64_t indices = 0;
  int tile_width = 1;
  RegisterTiles tiles{};          ///< in which Storage::registers can hold this matrix
  std::int64_t packed_bytes = 0;  ///< of the matrix in Storage::packed, if the task has that
};

/// Byte offsets from the matrix, which comes first: on chip, or for a spilled one in the workspace.
struct Layout {
  int stride = 0;  ///< from line to line, in entries
  std::int64_t scalars = 0;
  std::int64_t indices = 0;
  std::int64_t chunk = 0;
  std::int64_t relays = 0;
  std::int64_t bytes = 0;
};

struct Job {
  Storage storage = Storage::tiles;
  int lines = 0;
  int length = 0;
  int sides = 0;
  int chunk_lines = 0;  ///< right-hand sides that are solved at a time
  int parts = 1;        ///< teams that divide the right-hand sides of one matrix
  int part_lines = 0;   ///< right-hand sides of each part
  bool warp_panel = true;
  bool has_headroom = false;  ///< a blocked route has already scaled the matrix against overflow
  Layout layout;

  int tile = 0;  ///< of Storage::registers: its index, and its grid's lanes along a row
  int col_lanes = 0;

  /// A spilled matrix has its first `far_lines` lines in the workspace. Shared memory holds the
  /// chunk and then the other lines.
  int far_lines = 0;
  bool far_chunk = false;  ///< the right-hand sides are in the workspace too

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
