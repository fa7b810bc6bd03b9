// The native plan of qr_lstsq.
#pragma once

#include <cstddef>
#include <optional>

#include "linalg/least_squares/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::least_squares {

std::size_t qr_workspace_per_matrix(const Problem& problem);

/// For a problem that is not empty. Nothing if the device has too little room on chip for it.
std::optional<Plan> plan_by_qr(const Problem& problem, Device device, const QrTuning& tuning);

/// By QR where that serves, and otherwise by the svd.
Plan plan_qr_lstsq(const Problem& problem, Device device);

}  // namespace shoal::least_squares
