// The kernel that has a team for each matrix, as the host sees it.
#pragma once

#include "linalg/cholesky/task.hpp"
#include "linalg/cholesky/tuning.hpp"
#include "linalg/direct/plan.hpp"

namespace shoal::cholesky {

inline constexpr direct::OnChip on_chip{Task::needs, tuning_for, direct::launch_task<Task>};

}  // namespace shoal::cholesky
