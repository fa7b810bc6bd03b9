// Whether the vendor's solver beats shoal's own on an NVIDIA GPU.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "shoal/problem.hpp"

namespace shoal::routes {

/// What has been timed. Every operation goes by one of these, or by those of its stages.
enum class Work : std::uint8_t {
  eig,
  eigh,
  svd,
  qr,
  lu,
  cholesky,
  few_sides,   ///< a triangular solve
  many_sides,  ///< the same, with as many right-hand sides as unknowns
  thin_svd,    ///< these three have few columns, and their size is the number of rows
  thin_qr,
  thin_lu,
};

/// Holds from its `batch` up to that of the next row for the same work and dtype.
struct Crossovers {
  Work work;
  Dtype dtype;
  int batch;
  /// The vendor is faster from the first size, shoal again from the second, and so on until a 0.
  std::array<int, 4> sizes;
};

/// The table that was measured, sorted by batch for each work and dtype.
std::span<const Crossovers> measured_crossovers();

bool vendor_is_faster(const Problem& problem,
                      std::span<const Crossovers> table = measured_crossovers());

}  // namespace shoal::routes
