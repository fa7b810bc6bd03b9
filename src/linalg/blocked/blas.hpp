// Blocks as the GPU's BLAS takes them. Only a build with a GPU can link this.
#pragma once

#include <array>
#include <optional>

#include "linalg/blocked/product_job.hpp"
#include "linalg/blocked/schedule.hpp"

namespace shoal::blocked {

/// Contiguous columns, and what is done to them first, in the library's dialect.
struct BlasLayout {
  int operation;
  int leading;
};

/// Nothing for other strides, a conjugate that is not transposed too, or a misaligned input.
std::optional<BlasLayout> blas_layout(const Matrices& a);

/// A real number, whose address is that of a scalar of the dtype.
class alignas(16) BlasScalar {
 public:
  BlasScalar(Dtype dtype, double value);

 private:
  std::array<std::byte, 16> bytes_{};
};

/// False, with nothing enqueued, if the library is absent or cannot serve. Can be captured.
bool multiply_by_blas(const Schedule& schedule, const Product& product);

}  // namespace shoal::blocked
