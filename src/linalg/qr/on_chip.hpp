// The kernel that has a team for each matrix, as the host sees it.
#pragma once

#include "linalg/direct/plan.hpp"
#include "linalg/qr/task.hpp"
#include "linalg/qr/tuning.hpp"

namespace shoal::qr {

inline constexpr direct::OnChip on_chip{Task::needs, tuning_for, direct::launch_task<Task>};

}  // namespace shoal::qr
