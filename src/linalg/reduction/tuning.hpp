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

}  // namespace shoal::reduction
