#include "linalg/spectral/tuning.hpp"

#include <algorithm>

#include "shoal/devices.hpp"

namespace shoal::spectral {
namespace {

constexpr std::int64_t max_unblocked_order = 128;

std::int64_t short_side(const Problem& problem) { return std::min(problem.rows, problem.cols); }

}  // namespace

BlockedTuning blocked_tuning(const Problem& problem) {
  const std::int64_t n = short_side(problem);
  BlockedTuning tuning;
  // The reflectors of a constant matrix overlap, and the rounding errors of a block of them add up:
  // with 128, its vectors come within half of the limit on their loss of orthogonality.
  if (problem.operation == Operation::svd && n <= 1024) tuning.blocks.reflectors = 64;
  tuning.qr_first = 2 * std::max(problem.rows, problem.cols) >= 3 * n;
  return tuning;
}

bool may_take_blocks(const Problem& problem) { return short_side(problem) > max_unblocked_order; }

bool blocks_are_faster(const Problem& problem, Device device) {
  if (!may_take_blocks(problem)) return false;
  const std::int64_t n = short_side(problem);
  const std::size_t bytes = n * n * size_of(problem.dtype);
  if (device.platform == Platform::cpu) return n > 256;
  return bytes > device_properties(device).on_chip_bytes;
}

}  // namespace shoal::spectral
