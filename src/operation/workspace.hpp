// The bound on workspaces that every family keeps.
#pragma once

#include <cstddef>

namespace shoal {

/// A matrix up to this size needs no workspace: every GPU has that much room on chip.
inline constexpr std::size_t max_workspace_free_bytes = std::size_t{48} * 1024;

}  // namespace shoal
