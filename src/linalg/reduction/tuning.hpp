// The numbers that size the panels of the reductions, and the blocks of their launches.
#pragma once

namespace shoal::reduction {

/// The most steps between two trailing updates. `blocked::Tuning::panel` may lower it.
inline constexpr int max_panel = 32;

/// A narrow matrix has at least so many panels, which keeps the workspace small beside it.
inline constexpr int min_panels = 8;

/// The thread blocks that a launch aims at for each multiprocessor: about as many as run at once.
inline constexpr int pass_blocks = 3;
inline constexpr int triangle_blocks = 5;  ///< a Hermitian pass: nearly half its tiles are empty
inline constexpr int completion_blocks = 3;

/// The most rows for each column of a matrix that is reduced on chip.
inline constexpr int max_resident_aspect = 2;

/// The fewest columns that are worth a further band of a resident block's lanes.
inline constexpr int band_columns = 16;

/// Tiles beat a resident matrix for a batch of more than one in so many multiprocessors.
inline constexpr int tiled_batch_share = 4;

/// With fewer columns, the mailbox of several blocks' tiles would be large beside the matrix.
inline constexpr int min_shared_tiled_order = 224;

// Microseconds for a column on an H200. On chip it is the mean over the whole reduction, for blocks
// whose memory is so `full` at first. By panels it is at the batch's present `bytes`.

constexpr double resident_column_time(bool hermitian, int rows, double full) {
  return hermitian ? 1.2 + 2 * full + rows / 2000.0 : 1.8 + 2.5 * full + rows / 1250.0;
}

constexpr double panel_column_time(bool hermitian, int rows, double bytes) {
  return hermitian ? 6 + bytes / 6e6 * (1 + 400.0 / rows) : 12 + bytes / 1.8e6;
}

}  // namespace shoal::reduction
