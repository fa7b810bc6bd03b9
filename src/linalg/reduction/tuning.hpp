// The numbers that size the panels of the reductions, and the blocks of their launches.
#pragma once

#include <algorithm>

#include "linalg/reduction/form.hpp"

namespace shoal::reduction {

/// The most steps between two trailing updates. `blocked::Tuning::panel` may lower it.
inline constexpr int max_panel = 32;

/// A narrow matrix has at least so many panels, which keeps the workspace small beside it.
inline constexpr int min_panels = 8;

/// The fewest units of a pass that are worth a block.
inline constexpr int fewest_units = 8;
inline constexpr int thread_units = 64;  ///< and a CPU's thread

/// The most blocks for a matrix and for a band. Each leaves partial sums for a completion to read.
inline constexpr int max_parts = 160;
inline constexpr int max_band_parts = 32;

/// A column of a factor is cut into pieces of about so many bytes, which a warp reads at once.
inline constexpr int piece_bytes = 2048;
inline constexpr int max_pieces = 16;
inline constexpr int warps_for_a_piece = 16;  ///< of all the matrix's blocks

/// The units that a change of band is worth. Most of that is to add up the sums of a v.
constexpr int band_gap(Form form) { return form == Form::triangular ? 4 : 24; }

/// The most turns that a batch takes in a panel with several blocks for each matrix.
inline constexpr int most_panel_turns = 8;

/// A Hessenberg form's top rows get the reflectors of so many columns at once.
inline constexpr int top_row_columns = 128;

/// The most rows for each column of a matrix that is reduced on chip.
inline constexpr int max_resident_aspect = 2;

/// The fewest columns that are worth a further band of a resident block's lanes.
inline constexpr int band_columns = 16;

/// Tiles beat a resident matrix for a batch of more than one in so many multiprocessors.
inline constexpr int tiled_batch_share = 4;

/// With fewer columns, the mailbox of several blocks' tiles would be large beside the matrix.
inline constexpr int min_shared_tiled_order = 224;

// Microseconds on an H200.

/// For a column, as the mean over a whole reduction on blocks whose memory is so `full` at first.
constexpr double resident_column_time(bool hermitian, int rows, double full) {
  return hermitian ? 1.2 + 2 * full + rows / 2000.0 : 1.8 + 2.5 * full + rows / 1250.0;
}

/// For a reflector of a panel, on so many `blocks` that each have `bytes` and `room` on chip.
constexpr double reflector_time(int parts, int blocks, double bytes, double room) {
  const double held = std::min(bytes, room);
  return (parts > 1 ? 7 : 4) + held / 1.5e5 + (bytes - held) / std::min(5e4, 4e6 / blocks);
}

}  // namespace shoal::reduction
