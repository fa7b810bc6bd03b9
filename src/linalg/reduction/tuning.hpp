// The numbers that size the panels of the reductions, and the blocks of their launches.
#pragma once

namespace shoal::reduction {

/// Steps between two updates of the rest of the matrix, if `blocked::Tuning::panel` is no less.
inline constexpr int max_panel = 32;

/// A narrow matrix has at least so many panels, which keeps the workspace small beside it.
inline constexpr int min_panels = 8;

/// What a launch aims at for each processor: about as many blocks as run at once.
inline constexpr int pass_blocks = 3;
inline constexpr int triangle_blocks = 5;  ///< of a pass, nearly half of whose tiles are empty
inline constexpr int step_blocks = 3;
inline constexpr int completion_blocks = 3;

}  // namespace shoal::reduction
