#include "linalg/blocked/tuning.hpp"

#include <algorithm>

#include "linalg/direct/tuning.hpp"

namespace shoal::blocked {

bool is_thin(const direct::Needs& needs) {
  constexpr std::int64_t thin_side = 16;
  return std::min(needs.lines, needs.length) <= thin_side && needs.sides <= thin_side;
}

bool beats_one_team(const Problem& problem, const direct::Needs& needs, Platform platform,
                    bool fits_on_chip) {
  if (platform == Platform::cpu && problem.rows > longest_column) return true;
  if (fits_on_chip) return false;
  return !is_thin(needs) || (problem.batch < direct::few_teams && problem.rows > problem.cols);
}

}  // namespace shoal::blocked
