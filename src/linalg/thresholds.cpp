#include "linalg/thresholds.hpp"

namespace shoal {

EigTuning eig_tuning(const Problem& problem) {
  const auto n = problem.rows;
  EigTuning tuning;
  tuning.lanes = n <= 4 ? 1 : n <= 8 ? 4 : n <= 16 ? 8 : n <= 32 ? 32 : n <= 64 ? 96 : 160;
  if (n <= 4) tuning.residence = eig::Residence::registers;
  return tuning;
}

bool lapack_is_faster(const Problem& problem) { return problem.rows > 20; }

}  // namespace shoal
