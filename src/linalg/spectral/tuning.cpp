#include "linalg/spectral/tuning.hpp"

#include <algorithm>

#include "shoal/devices.hpp"

namespace shoal::spectral {
namespace {

constexpr std::int64_t max_unblocked_order = 128;

// A block for each matrix is faster until the matrix has so many hundredths of the chip's memory:
// for a batch under a quarter of the processors, under three quarters, and any larger one. See
// benchmarks/spectral_tiers.cpp.
constexpr int eigh_percent[2][3] = {{125, 175, 230}, {80, 125, 155}};  // without vectors, and with
constexpr int svd_percent[2][3] = {{230, 240, 255}, {115, 140, 155}};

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
  const DeviceProperties properties = device_properties(device);
  const auto& percent = problem.operation == Operation::svd ? svd_percent : eigh_percent;
  const std::int64_t quarters = 4 * problem.batch / properties.processors;
  const int crowding = static_cast<int>(quarters >= 1) + static_cast<int>(quarters >= 3);
  return 100 * bytes >
         percent[problem.options.vectors ? 1 : 0][crowding] * properties.on_chip_bytes;
}

}  // namespace shoal::spectral
