// The launches around svd's main kernel: TSQR of a tall matrix before it, and the products with Q
// or the completion of a thin U after it.
#pragma once

#include <cstddef>
#include <vector>

#include "linalg/eigh_svd/job.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "linalg/svd/tall_job.hpp"

namespace shoal::svd {

struct TallLaunch {
  TallJob job;  ///< without its operands
  TeamShape shape;
  int level = 0;  ///< how many times A has been reduced
};

/// One level of TSQR, which reduces a matrix to the stack of its segments' R factors. The offsets
/// are bytes in the workspace.
struct Level {
  int rows = 0;
  int segments = 1;
  SegmentLayout layout;
  std::int64_t reflectors = 0;
  std::int64_t stack = 0;
};

struct TallPlan {
  std::vector<Level> levels;  ///< none unless it is reduced by QR first
  std::int64_t workspace_bytes = 0;
  std::vector<TallLaunch> before;
  std::vector<TallLaunch> after;

  /// Where a level leaves its triangles, and later finds their left vectors.
  [[nodiscard]] Output stack(int level, const eigh_svd::Job& whole, std::size_t element) const;

  /// A launch's job with its operands, from those of the whole problem.
  [[nodiscard]] TallJob bind(const TallLaunch& launch, const eigh_svd::Job& whole,
                             std::size_t element) const;
};

// Each takes a problem with more rows than columns. `transposed` says that the caller's is wide.

/// Only the levels and the workspace size, which do not depend on the device.
TallPlan lay_out_levels(const Problem& problem, const eigh_svd::Tuning& tuning);

TallPlan plan_qr_first(const Problem& problem, bool transposed, const DeviceProperties& device,
                       const eigh_svd::Tuning& tuning);

/// Makes a thin U full, for a matrix that fits on chip.
TallPlan plan_completion(const Problem& problem, bool transposed, const DeviceProperties& device,
                         const eigh_svd::Tuning& tuning);

}  // namespace shoal::svd
